// The timeline's lanes: the whole build's CPU use and tasks, each process, and each thread.

/** @import { Report, Span } from "../data.d.ts" */
/**
 * @typedef {object} Lane
 * @property {"total" | "tasks" | "process" | "thread"} type
 * @property {number} index in the report's processes or threads
 * @property {string} name
 * @property {number[]} cpu rows of the CPU layer
 * @property {number[]} waits rows of the layer of waits
 * @property {Span[]} spans
 * @property {number} depth how many rows of spans it has
 * @property {[number, number][]} pauses
 */
/** @typedef {{ process: Lane, threads: Lane[], more: Lane[] }} Group */

/** How many of an IDE's or a daemon's threads show at first where none has operations. */
const BUSIEST = 3;

export const hasTimeline = (/** @type {Report} */ { layers, threads, wallMs }) =>
  !!wallMs &&
  (threads.some(({ spans }) => spans.length) ||
    layers.some(
      ({ id, start }) => ["cpu", "waits"].includes(id) && start.some((time) => time !== null),
    ));

/** @type {(type: Lane["type"], index: number, name: string) => Lane} */
const lane = (type, index, name) => ({
  type,
  index,
  name,
  cpu: [],
  waits: [],
  spans: [],
  depth: 0,
  pauses: [],
});

const isTask = (/** @type {Span} */ { kind }) => kind === "task";

/** All tasks, whichever thread ran them, in as few rows as ran at once. */
export function taskLane(/** @type {Report} */ { threads }) {
  const tasks = threads.flatMap(({ spans }) => spans.filter(isTask));
  /** @type {number[]} */
  const ends = [];
  const spans = tasks
    .sort((a, b) => a.start - b.start || a.end - b.end)
    .map((task) => {
      const free = ends.findIndex((end) => end <= task.start);
      const depth = free < 0 ? ends.length : free;
      ends[depth] = task.end;
      return { ...task, depth };
    });
  return { ...lane("tasks", -1, "Tasks"), spans, depth: ends.length };
}

export const totalLane = (/** @type {Group[]} */ groups) => ({
  ...lane("total", -1, "Total CPU"),
  cpu: groups.flatMap(({ process }) => process.cpu),
});

/** The thread that began the build comes first, and then those that ran tasks longest. */
function byImportance(/** @type {Lane[]} */ lanes) {
  const inTasks = (/** @type {Lane} */ { spans }) =>
    spans.filter(isTask).reduce((sum, { start, end }) => sum + end - start, 0);
  const times = new Map(lanes.map((one) => [one, inTasks(one)]));
  const byStart = lanes.toSorted((a, b) => a.spans[0].start - b.spans[0].start);
  const rest = byStart.splice(1).sort((a, b) => Number(times.get(b)) - Number(times.get(a)));
  return [...byStart, ...rest];
}

/** @returns {Group[]} */
export function laneGroups(/** @type {Report} */ report) {
  const processes = report.processes.map(({ name, pauses }, at) => ({
    ...lane("process", at, name),
    pauses,
  }));
  const threads = report.threads.map(({ name, spans }, at) => {
    const depth = spans.reduce((most, span) => Math.max(most, span.depth + 1), 0);
    return { ...lane("thread", at, name), spans, depth };
  });
  for (const { id, thread, start } of report.layers) {
    if (id !== "cpu" && id !== "waits") continue;
    for (let row = 0; row < thread.length; row++) {
      if (start[row] === null) continue;
      threads[thread[row]][id].push(row);
      if (id === "cpu") processes[report.threads[thread[row]].process].cpu.push(row);
    }
  }
  const groups = processes.map((process) => {
    const own = threads.filter(({ index }) => report.threads[index].process === process.index);
    const working = byImportance(own.filter(({ depth }) => depth));
    const others = own.filter(({ depth, cpu, waits }) => !depth && cpu.length + waits.length);
    others.sort((a, b) => b.cpu.length - a.cpu.length);
    const leads = ["ide", "daemon"].includes(report.processes[process.index].role);
    const shown = working.length || !leads ? working : others.splice(0, BUSIEST);
    return { process, threads: shown, more: others };
  });
  const isIde = (/** @type {Group} */ { process }) =>
    +(report.processes[process.index].role === "ide");
  return groups.sort((a, b) => isIde(b) - isIde(a));
}
