import { lazy, type ReactNode, Suspense, useEffect, useRef } from "react";
import { SWRConfig } from "swr";
import { Link, Route, Switch, useLocation } from "wouter";
import type { Whoami } from "../api/answers.js";
import { useApi } from "../api/client.js";
import { useToken } from "../api/session.js";
import { Catalog } from "../catalog/catalog.js";
import { Boundary } from "../parts/boundary.js";
import { Page } from "../parts/page.js";
import { Empty, Loading } from "../parts/states.js";
import { Runs } from "../runs/runs.js";
import { to } from "./addresses.js";
import { Sidebar } from "./sidebar.js";
import { SignIn } from "./sign-in.js";

const Skill = lazy(() => import("../skill/skill.js"));
const TryIt = lazy(() => import("../try/try-it.js"));
const RunPage = lazy(() => import("../run/run.js"));
const Dashboard = lazy(() => import("../dashboard/dashboard.js"));
const SkillStats = lazy(() => import("../dashboard/skill-stats.js"));

function Pages(): ReactNode {
  return (
    <Switch>
      <Route path="/" component={Catalog} />
      <Route path="/console" component={Catalog} />
      <Route path="/console/skills/:name" component={Skill} />
      <Route path="/skills/:name/test" component={TryIt} />
      <Route path="/console/runs" component={Runs} />
      <Route path="/console/runs/:id" component={RunPage} />
      <Route path="/console/dashboard" component={Dashboard} />
      <Route path="/console/dashboard/:skill" component={SkillStats} />
      <Page title="No such page">
        <Empty title="Nothing lives at this address">
          <Link href={to.catalog}>Go to the catalog</Link>
        </Empty>
      </Page>
    </Switch>
  );
}

function Shell(): ReactNode {
  const { data: me, error } = useApi<Whoami>("/whoami", { refreshInterval: 5000 });
  const [path] = useLocation();
  const main = useRef<HTMLElement>(null);
  const shown = useRef(path);
  useEffect(() => {
    if (shown.current === path) return;
    shown.current = path;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path]);
  if (error?.code === "unauthenticated") return <SignIn failure={error} />;
  return (
    <div className="shell">
      <a className="skip button" href="#main">
        Skip to the content
      </a>
      <Sidebar me={me} />
      <main id="main" ref={main} tabIndex={-1}>
        <Boundary key={path}>
          <Suspense fallback={<Loading />}>
            <Pages />
          </Suspense>
        </Boundary>
      </main>
    </div>
  );
}

/** Each token gets its own cache, so that one caller never sees data that was fetched for another. */
export function App(): ReactNode {
  const token = useToken();
  return (
    <SWRConfig
      key={token}
      value={{
        provider: () => new Map(),
        dedupingInterval: 300,
        onErrorRetry(error, _path, _config, retry, options) {
          if (error.code === "unavailable") setTimeout(retry, 2000, options);
        },
      }}
    >
      <Shell />
    </SWRConfig>
  );
}
