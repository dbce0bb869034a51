import { createRoot } from "react-dom/client";
import { createFromFetch } from "react-server-dom-webpack/client.browser";

createRoot(document.querySelector("main")).render(createFromFetch(fetch("/rows")));
