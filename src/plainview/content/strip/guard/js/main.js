// plainview's guard: withholds the text of a page for as long as a person would not see it.

import { rememberBuiltIns } from "./page/builtins.js";
import { withholdEverything } from "./withhold/closed.js";
import { writeOwnMarkup } from "./documents/inline.js";
import { guardWindow } from "./schedule/realm.js";

try {
  guardWindow(window);
  rememberBuiltIns();
} catch (error) {
  stop();
  withholdEverything(document);
  throw error;
}
writeOwnMarkup();
