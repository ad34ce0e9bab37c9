import { Activity, ChartScatter, LayoutGrid, LogOut, Monitor, Moon, Sun } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useLocation } from "wouter";
import type { Whoami } from "../api/answers.js";
import { setToken, useToken } from "../api/session.js";
import { to } from "./addresses.js";
import logo from "./logo.svg";
import { applyTheme, storedTheme, type Theme } from "./theme.js";

const PLACES = [
  { name: "Catalog", href: to.catalog, Icon: LayoutGrid, pages: /^\/(?:$|skills\/|console\/skills\/)/ },
  { name: "Runs", href: to.runs(), Icon: Activity, pages: /^\/console\/runs/ },
  { name: "Dashboard", href: to.dashboard, Icon: ChartScatter, pages: /^\/console\/dashboard/ },
];

const THEMES = {
  system: { Icon: Monitor, next: "light" },
  light: { Icon: Sun, next: "dark" },
  dark: { Icon: Moon, next: "system" },
} as const;

function ThemeButton(): ReactNode {
  const [theme, setTheme] = useState<Theme>(storedTheme);
  const { Icon, next } = THEMES[theme];
  const label = `Theme: ${theme}. Change to ${next}`;
  const change = () => {
    applyTheme(next);
    setTheme(next);
  };
  return (
    <button type="button" aria-label={label} title={label} onClick={change}>
      <Icon />
    </button>
  );
}

export function Sidebar({ me }: { me: Whoami | undefined }): ReactNode {
  const [path] = useLocation();
  const token = useToken();
  return (
    <header className="sidebar">
      <Link href={to.catalog} className="brand">
        <img src={logo} alt="" />
        Skillcell
      </Link>
      <nav aria-label="Pages">
        {PLACES.map(({ name, href, Icon, pages }) => (
          <Link key={name} href={href} aria-current={pages.test(path) ? "page" : undefined}>
            <Icon />
            {name}
          </Link>
        ))}
      </nav>
      <div className="sidebar-foot">
        {me && (
          <p title={me.workspace}>
            <strong>{me.workspace?.split(/[\\/]/).at(-1) ?? me.caller}</strong>
            {me.operator ? "Operator" : "Caller"} · v{me.version}
          </p>
        )}
        <ThemeButton />
        {token !== null && (
          <button type="button" aria-label="Sign out" title="Sign out" onClick={() => setToken(null)}>
            <LogOut />
          </button>
        )}
      </div>
    </header>
  );
}
