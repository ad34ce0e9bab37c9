import { Component, type ReactNode } from "react";
import { messageOf } from "../../src/contract/errors.js";
import { Notice } from "./states.js";

/** An error boundary, so that a component that throws does not blank the whole page. */
export class Boundary extends Component<{ children: ReactNode; advice?: string }, { error?: string }> {
  override state: { error?: string } = {};

  static getDerivedStateFromError(error: unknown): { error: string } {
    return { error: messageOf(error) };
  }

  override render(): ReactNode {
    const { children, advice = "Check the address and that the server is running, then load the page again." } =
      this.props;
    if (this.state.error === undefined) return children;
    return (
      <Notice tone="bad" title="This cannot be shown">
        <p>{this.state.error}</p>
        <p>{advice}</p>
      </Notice>
    );
  }
}
