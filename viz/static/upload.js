// A button that sends a file to the server, in pieces.
import { h, icon } from "./dom.js";

const PIECE_BYTES = 4_000_000;

export default {
  render({ model, el }) {
    const input = h("input", { type: "file", hidden: "", "aria-label": "Network file" });
    input.addEventListener("change", async () => {
      const [file] = input.files;
      if (!file) return;
      const { name, size } = file;
      const end = size > model.get("most_bytes") ? 0 : size; // the server refuses it on its size alone
      let start = 0;
      do {
        const piece = await file.slice(start, Math.min(start + PIECE_BYTES, end)).arrayBuffer();
        model.send({ name, size, start }, undefined, [piece]);
        start += PIECE_BYTES;
      } while (start < end);
      input.value = ""; // so that the same file can be chosen again
    });
    const title = "An edge list (CSV, text, xlsx, Parquet), GraphML, GEXF, GML, Pajek or Matrix Market, packed or not";
    const onclick = () => input.click();
    el.append(input, h("button", { class: "abm-upload", title, onclick }, icon("upload"), "Upload a network"));
  },
};
