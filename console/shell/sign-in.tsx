import { type ReactNode, useState } from "react";
import type { Failure } from "../../src/contract/errors.js";
import { setToken, tokenIn, useToken } from "../api/session.js";
import { Words } from "../parts/states.js";
import logo from "./logo.svg";

export function SignIn({ failure }: { failure: Failure }): ReactNode {
  const wasRefused = useToken() !== null;
  const [typed, setTyped] = useState("");
  return (
    <main className="sign-in">
      <title>Sign in · Skillcell</title>
      <form
        className="card"
        onSubmit={(event) => {
          event.preventDefault();
          setToken(tokenIn(typed.trim()) ?? typed.trim());
        }}
      >
        <img src={logo} alt="" />
        <h1>Sign in to Skillcell</h1>
        <p className="muted">
          Open the link that <code>skillcell serve</code> printed, or paste it here. <code>SKILLCELL_TOKEN</code> and a
          caller's token work too.
        </p>
        <label>
          Link or token
          <input
            type="password"
            required
            autoComplete="off"
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
        </label>
        {wasRefused && (
          <p className="field-error" role="alert">
            {failure.details.revoked ? (
              <Words text={`${failure.message} ${failure.hint}`} />
            ) : (
              "The server refused that token. A printed one lasts until the server stops, and a caller's until it is rotated."
            )}
          </p>
        )}
        <button type="submit" className="button primary">
          Sign in
        </button>
      </form>
    </main>
  );
}
