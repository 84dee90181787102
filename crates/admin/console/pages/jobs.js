// Messages that are to be sent later.

import { h } from "../core/dom.js";
import { dateTime, duration, plural, relative } from "../core/format.js";
import { path } from "../core/route.js";
import { removalButton, toolsColumn } from "../parts/columns.js";
import { pagedList } from "../parts/table.js";
import { addressLink, code, empty, heading } from "../parts/widgets.js";

/** @param {Job} job */
function schedule({ cron, period_ms, repeats }) {
  if (cron) return code(cron);
  if (!period_ms || repeats === 0) return "Once";
  return `Every ${duration(period_ms)}${repeats === null ? "" : `, ${plural(repeats, "more time")}`}`;
}

/** @param {Job} job */
function remover({ id, address }) {
  const text = ["Its message is never sent to ", h("strong", address), "."];
  return removalButton({ verb: "Delete", noun: "job", url: path`jobs/${id}`, text, done: "Deleted the job." });
}

export function jobsPage() {
  /** @type {Column<Job>[]} */
  const columns = [
    {
      label: "Address",

      kind: "main",
      cell: ({ id, address }) => [addressLink(address), h("small", id)],
    },
    {
      label: "Due",
      kind: "wide",
      cell: ({ due_at }) => [relative(due_at), h("small", dateTime(due_at))],
    },
    { label: "Schedule", kind: "wide", cell: schedule },
    ...toolsColumn(remover),
  ];
  const whenEmpty = empty(
    "clock",
    "Nothing is scheduled",
    "A message with a delay, a period or a cron entry waits here until it is due.",
  );
  return [
    heading("Scheduled jobs", { about: "In the order in which they are due." }),
    pagedList({ url: "jobs", noun: "jobs", columns, key: ({ id }) => id, whenEmpty }),
  ];
}
