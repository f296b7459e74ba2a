// The view alone, as a notebook shows it.
import { Connection } from "./connection.js";
import { lostAlert } from "./status.js";
import { View } from "./view.js";

const KERNEL_LOST = "The kernel is not answering. It may be running another cell. If it restarted, run this one again.";

export default {
  render({ model, el }) {
    const connection = new Connection(model, false);
    const view = new View(connection);
    view.element.prepend(lostAlert(connection, KERNEL_LOST));
    el.append(view.element);
    view.player.select({ group: model.get("group") });
    view.show(1);
    // JupyterLab and VS Code mark their theme on the body.
    const themes = new MutationObserver(() => view.redraw());
    themes.observe(document.body, { attributeFilter: ["data-jp-theme-light", "class"] });
    return () => {
      themes.disconnect();
      view.close();
      connection.close();
    };
  },
};
