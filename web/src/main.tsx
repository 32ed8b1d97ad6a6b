import { render } from "preact";
import { LocationProvider } from "preact-iso";
import { App } from "./app";
import { logIn, setTheme, theme } from "./session";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/ask.css";
import "./styles/search.css";
import "./styles/facts.css";

setTheme(theme());
// The browser would navigate to a file that is dropped outside the drop zone.
for (const name of ["dragover", "drop"]) {
  addEventListener(
    name,
    (event) => (event as DragEvent).dataTransfer?.types.includes("Files") && event.preventDefault(),
  );
}
addEventListener("hashchange", () => void logIn());
void logIn().finally(() =>
  render(
    <LocationProvider>
      <App />
    </LocationProvider>,
    document.body,
  ),
);
