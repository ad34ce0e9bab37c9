import { createRoot } from "react-dom/client";
import { takeTokenFromAddress } from "./api/session.js";
import { App } from "./shell/app.js";
import { applyTheme, storedTheme } from "./shell/theme.js";

takeTokenFromAddress();
addEventListener("hashchange", takeTokenFromAddress);
applyTheme(storedTheme());
createRoot(document.getElementById("root") as HTMLElement).render(<App />);
