// Writes the page as React streams it: the shell first, then the suspended part in a hidden element.
import { renderToPipeableStream } from "react-dom/server";
import { App, REVIEWS } from "./app.jsx";

let deliver;
const reviews = new Promise((resolve) => (deliver = resolve));
const stream = renderToPipeableStream(<App reviews={reviews} />, {
  bootstrapScripts: ["/client.js"],
  onShellReady() {
    stream.pipe(process.stdout);
    setTimeout(deliver, 10, REVIEWS);
  },
});
