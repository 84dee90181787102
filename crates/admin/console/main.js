// Starts the console.

import { onRefusedLogin } from "./core/api.js";
import { startScreen } from "./core/screen.js";
import { expireSession, resumeSession } from "./core/session.js";
import { frame } from "./shell/frame.js";
import { listenToKeys } from "./shell/keyboard.js";
import { restoreTheme } from "./shell/theme.js";

restoreTheme();
onRefusedLogin(expireSession);
listenToKeys();
startScreen(/** @type {HTMLElement} */ (document.getElementById("console")), frame);
resumeSession();
