// Prepared XA transactions, and resolving one by hand.

import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { plural, words } from "../core/format.js";
import { path } from "../core/route.js";
import { numberColumn, toolsColumn } from "../parts/columns.js";
import { ask } from "../parts/dialog.js";
import { pagedList } from "../parts/table.js";
import { toast } from "../parts/toasts.js";
import { badge, button, empty, heading, moment } from "../parts/widgets.js";

/** @param {Transaction} transaction @param {"commit" | "rollback"} decision */
function resolver({ id, global_id, sends, acknowledgements }, decision) {
  const [verb, effect, done] =
    decision === "commit" ? ["Commit", "take effect", "Committed"] : ["Roll back", "are undone", "Rolled back"];
  const text = [
    `Its ${plural(sends, "send")} and ${plural(acknowledgements, "acknowledgement")} ${effect}. `,
    "If its transaction manager decided otherwise, the broker and the other systems will disagree.",
    h("code.quoted", global_id),
  ];
  const run = async () => {
    await request("POST", path`transactions/${id}/${decision}`);
    toast("good", `${done} the transaction.`);
  };
  return button(verb, () => ask({ title: `${verb} this transaction?`, text, verb, isDestructive: true, run }), {
    kind: "small",
  });
}

export function transactionsPage() {
  /** @type {Column<Transaction>[]} */
  const columns = [
    {
      label: "Global id",
      kind: "main",
      cell: ({ global_id, branch, format_id }) => [
        h("span.mono", global_id),
        h("small", `branch ${branch} · format ${format_id}`),
      ],
    },
    { label: "State", cell: ({ state }) => badge(words(state), state === "prepared" ? "warning" : "plain") },
    {
      label: "Prepared",
      sort: "prepared_at",
      cell: ({ prepared_at }) => (prepared_at ? moment(prepared_at) : "Before the start"),
    },
    numberColumn("Sends", "sends"),
    numberColumn("Acknowledgements", "acknowledgements"),
    ...toolsColumn(
      (/** @type {Transaction} */ row) =>
        row.state === "prepared" && [resolver(row, "commit"), resolver(row, "rollback")],
    ),
  ];
  const whenEmpty = empty(
    "good",
    "No transaction is in doubt",
    "An XA transaction is listed here between its prepare and its commit.",
  );
  return [
    heading("Prepared transactions", { about: "Resolve one here only if its transaction manager will not come back." }),
    pagedList({ url: "transactions", noun: "transactions", columns, key: ({ id }) => id, whenEmpty }),
  ];
}
