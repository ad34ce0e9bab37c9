import { createRoot } from "react-dom/client";
import { takeTokenFromAddress } from "./api/session.js";
import { App } from "./shell/app.js";
import { applyTheme, storedTheme } from "./shell/theme.js";

/*
 * The console is a single-page React app that `skillcell serve` serves. It uses the same HTTP routes as any other
 * client, through `api/`. `shell/` has the router and the sign-in page, `parts/` the shared components, and each other
 * folder the pages of one topic. From `src/` it imports only types and code that does no I/O.
 */

takeTokenFromAddress();
addEventListener("hashchange", takeTokenFromAddress);
applyTheme(storedTheme());
createRoot(document.getElementById("root") as HTMLElement).render(<App />);
