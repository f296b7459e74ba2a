// The view alone, as a notebook shows it.
import { Link } from "./link.js";
import { View } from "./view.js";

export default {
  render({ model, el }) {
    const link = new Link(model, false);
    const view = new View(link);
    view.element.prepend(view.lost);
    el.append(view.element);
    view.player.select({ group: model.get("group") });
    view.show(1);
    return () => {
      view.close();
      link.close();
    };
  },
};
