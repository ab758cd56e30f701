// Runs a view on the page that calib serves. A WebSocket stands in for a notebook's kernel.
import { element } from "./elements.js";

const LOST =
  "calib has stopped, or this tab has lost it. What it showed as done is saved. Reload the page, or run the command again and open the address that it prints.";

// Connects page.html to its widget, and shows the one of the `views` that the server names.
export function connectPage(views) {
  const note = document.querySelector("#note");
  const main = document.querySelector("main");
  const socket = new WebSocket(`ws://${location.host}/socket${location.search}`);
  const listeners = new Set();
  // The part of a widget's model that the views use.
  const model = {
    send: (request) => socket.send(JSON.stringify(request)),
    on: (_event, listener) => listeners.add(listener),
    off: (_event, listener) => listeners.delete(listener),
  };
  let closeView;

  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (closeView) {
      for (const listener of [...listeners]) listener(message);
    } else if (message.view) {
      document.head.append(element("style", {}, message.style));
      note.textContent = "";
      closeView = views[message.view](model, main);
    } else {
      note.textContent = message.progress ?? message.error.replaceAll("`", "");
    }
  };
  socket.onclose = () => {
    closeView?.();
    main.replaceChildren();
    note.textContent = LOST;
  };
}
