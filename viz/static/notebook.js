// The view alone, as a notebook shows it.
import { Connection } from "./connection.js";
import { View } from "./view.js";

export default {
  render({ model, el }) {
    const connection = new Connection(model, false);
    const view = new View(connection);
    view.element.prepend(view.lost);
    el.append(view.element);
    view.player.select({ group: model.get("group") });
    view.show(1);
    return () => {
      view.close();
      connection.close();
    };
  },
};
