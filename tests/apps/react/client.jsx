import { hydrateRoot } from "react-dom/client";
import { App, REVIEWS } from "./app.jsx";

// React recovers from a mismatch by building new elements, so the test checks that these stay.
const hydrate = () => {
  window.serverElements = [...document.querySelectorAll("h1, li, section p")];
  hydrateRoot(document, <App reviews={Promise.resolve(REVIEWS)} />);
};

// On a slow network the bundle arrives long after the page has loaded.
if (location.search === "?late") window.hydrate = hydrate;
else hydrate();
