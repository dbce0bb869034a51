// plainview's guard: withholds the text of a page for as long as a person would not see it.

import { guardWindow } from "./realm.js";

guardWindow(window);
