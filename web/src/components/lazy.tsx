import type { ComponentType } from "preact";
import { useEffect, useState } from "preact/hooks";
import { ErrorMessage, Spinner } from "./states";

/** Wraps a component whose code is fetched when it is first shown, which keeps the first page small. */
export function lazy<Props extends object>(load: () => Promise<ComponentType<Props>>) {
  let Loaded: ComponentType<Props> | undefined;
  return function Lazy(props: Props) {
    const [state, setState] = useState<{ error?: Error }>({});
    useEffect(() => {
      if (Loaded) return;
      load().then(
        (component) => {
          Loaded = component;
          setState({});
        },
        () => setState({ error: new Error("This part of the app could not be loaded.") }),
      );
    }, []);
    if (Loaded) return <Loaded {...props} />;
    return (
      <div class="page">
        {!state.error && <Spinner />}
        <ErrorMessage error={state.error}>
          <button class="link" onClick={() => location.reload()}>
            Reload
          </button>
        </ErrorMessage>
      </div>
    );
  };
}
