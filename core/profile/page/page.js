// Fills the page from the saved profile that it holds.

const profile = JSON.parse(byId("data").textContent);
const { devices, launches } = profile;
const palette = ["#3b6fd4", "#e07b28", "#2a9d78", "#c8475b", "#8662c7", "#a8861b", "#2596b5", "#c45fa4"];
const grey = "#8a93a3";

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const percent = (fraction) => `${(100 * fraction).toFixed(1)}%`;
const fixed = (decimals) => (value) => value.toFixed(decimals);
const msPerRun = (launch) => launch.median_ms * launch.calls;
const perSecond = (amount, launch) => (launch.median_ms > 0 ? amount / launch.median_ms / 1e6 : 0);
const nodesOf = (launch) => (launch.is_helper ? "for " : "") + launch.nodes.join(", ");
const statisticsOf = (launch) => Object.entries(launch.statistics).map((pair) => pair.join(": ")).join(", ");
const kernelMs = sum(launches, msPerRun) || 1;

const ops = [...new Set(launches.map((launch) => launch.op))]
  .map((name) => {
    const own = launches.filter((launch) => launch.op === name);
    const ms = sum(own, msPerRun);
    return { name, ms, share: sum(own, (launch) => launch.share * msPerRun(launch)) / (ms || 1) };
  })
  .sort((a, b) => b.ms - a.ms);
const colourOfOp = (name) => palette[ops.findIndex((op) => op.name === name)] ?? grey;

const describe = (launch) =>
  [
    `${nodesOf(launch)} (${launch.op})`,
    `${launch.kernel} ${launch.variant}`,
    launch.shapes,
    `median ${short(launch.median_ms)} ms, ${short(perSecond(launch.flops, launch))} GFLOP/s, ` +
      `${short(perSecond(launch.bytes, launch))} GB/s`,
    `${percent(launch.share)} of the ceiling, bound by ${launch.bound}`,
    statisticsOf(launch),
  ].join("\n");

function addSwatch(parent, colour) {
  const swatch = add(parent, "span", { class: "swatch" });
  swatch.style.background = colour;
  parent.prepend(swatch);
}

// A column has a title and a value. Numbers also have a format, and fractions may have a bar.
function fillTable(table, columns, rows, sortedBy) {
  const head = table.createTHead().insertRow();
  const body = table.createTBody();
  const lines = rows.map((row) => {
    const line = body.insertRow();
    for (const { value, format, bar, colour } of columns) {
      const text = format ? format(value(row)) : value(row);
      const cell = add(line, "td", format ? { class: "number" } : { class: "long", title: text }, text);
      if (colour) addSwatch(cell, colour(row));
      if (!bar) continue;
      cell.classList.add("bar");
      cell.style.setProperty("--fill", percent(Math.max(0, Math.min(value(row), 1))));
    }
    return { row, line };
  });
  for (const { title, value, format } of columns) {
    const cell = add(head, "th", { class: format ? "number" : "" });
    if (title === sortedBy) cell.ariaSort = "descending";
    add(cell, "button", {}, title);
    cell.onclick = () => {
      const descending = cell.ariaSort ? cell.ariaSort === "ascending" : Boolean(format);
      for (const other of head.cells) other.ariaSort = null;
      cell.ariaSort = descending ? "descending" : "ascending";
      const order = (a, b) => (format ? a - b : a.localeCompare(b, "en", { numeric: true }));
      lines.sort((a, b) => order(value(a.row), value(b.row)) * (descending ? -1 : 1));
      for (const { line } of lines) body.append(line);
    };
  }
}

function showHeader() {
  const [device] = devices;
  document.title = byId("title").textContent = `${profile.model || "Model"} on ${device.id}`;
  byId("subtitle").textContent = `${device.name} \u00b7 ${device.driver}`;
  const flops = sum(launches, (launch) => launch.flops * launch.calls);
  const figures = [
    [`${short(profile.warm_ms)} ms`, `warm run, mean of ${profile.runs}`],
    [`${short(profile.first_ms)} ms`, "to the first result"],
    [`${short(flops / 1e9)} GFLOP`, `in ${short(sum(launches, (launch) => launch.calls))} launches`],
    [percent(sum(ops, (op) => op.share * op.ms) / kernelMs), "of the ceilings"],
    [`${short(device.ceilings.launch_us)} \u00b5s`, "for an empty launch"],
    [`${short(device.peak_bytes / 1e6)} MB`, "peak device memory"],
  ];
  for (const [figure, caption] of figures) {
    const card = add(byId("figures"), "div");
    add(card, "b", {}, figure);
    card.append(caption);
  }
  const fenced = devices
    .filter(({ id, has_timestamps }) => !has_timestamps && launches.some((launch) => launch.device === id))
    .map(({ id }) => `${id} has no timestamps: each launch was fenced and timed by the host's clock`);
  for (const note of [...profile.warnings, ...fenced]) add(byId("notes"), "li", {}, note);
}

function showTables() {
  const text = (title, key) => ({ title, value: (row) => row[key] });
  const number = (title, value, decimals) => ({ title, value, format: fixed(decimals) });
  const fraction = (title, value) => ({ title, value, format: percent, bar: true });
  const op = (key) => ({ ...text("Op", key), colour: (row) => colourOfOp(row[key]) });

  const launchColumns = [
    { title: "Nodes", value: nodesOf },
    op("op"),
    fraction("Time", (launch) => msPerRun(launch) / kernelMs),
    number("Median ms", (launch) => launch.median_ms, 3),
    number("Spread", (launch) => launch.spread_ms, 3),
    launches.some((launch) => launch.calls !== 1) && number("Calls", (launch) => launch.calls, 1),
    number("MFLOP", (launch) => launch.flops / 1e6, 2),
    number("MB", (launch) => launch.bytes / 1e6, 2),
    fraction("Of ceiling", (launch) => launch.share),
    text("Bound", "bound"),
    devices.length > 1 && text("Device", "device"),
    text("Shapes", "shapes"),
    text("Kernel", "kernel"),
    { title: "Group", value: (launch) => launch.group_size, format: (size) => String(size || "-") },
    { title: "Groups", value: (launch) => launch.groups ?? 0, format: (count) => String(count || "-") },
    text("Variant", "variant"),
    launches.some(statisticsOf) && { title: "Registers and spills", value: statisticsOf },
  ];
  fillTable(byId("launches"), launchColumns.filter(Boolean), launches, "Time");
  byId("filter").oninput = ({ target }) => {
    for (const line of byId("launches").tBodies[0].rows)
      line.hidden = !line.textContent.toLowerCase().includes(target.value.toLowerCase());
  };

  const opColumns = [
    op("name"),
    fraction("Time", (row) => row.ms / kernelMs),
    fraction("Of ceiling", (row) => row.share),
  ];
  fillTable(byId("by-op"), opColumns, ops, "Time");

  const partColumns = [
    { title: "Part", value: ({ name, first_count: count }) => (count > 1 ? `${name} \u00d7${count}` : name) },
    number("First run", (part) => part.first_ms, 2),
    number("Warm", (part) => part.warm_ms, 3),
    fraction("Of warm", (part) => part.warm_ms / profile.warm_ms),
  ];
  fillTable(byId("parts"), partColumns, profile.parts);

  const fallbackColumns = ["Node", "Op", "Device", "Reason"].map((title) => text(title, title.toLowerCase()));
  fillTable(byId("fallbacks"), fallbackColumns, profile.fallbacks);
  byId("fallback-section").hidden = profile.fallbacks.length === 0;
}

const runs = profile.events.filter((event) => event.category === "run");
const endOf = (event) => event.start_ns + event.duration_ns;

function showTimeline() {
  const run = runs[byId("run").selectedIndex];
  const events = profile.events.filter((event) => event.run === run.run && event !== run);
  // The caller's spans nest, and each depth gets a lane.
  const enclosing = [];
  const spans = events.filter((event) => event.launch < 0).map((event) => {
    while (enclosing.length > 0 && enclosing.at(-1) <= event.start_ns) enclosing.pop();
    const position = profile.parts.findIndex((part) => part.name === event.category);
    const colour = run.run > 0 ? grey : palette[position % palette.length];
    const lane = enclosing.push(endOf(event)) - 1;
    return { event, lane, colour, label: event.name, text: () => event.name };
  });
  const depth = spans.reduce((most, span) => Math.max(most, span.lane + 1), 1);
  const kernels = events.filter((event) => event.launch >= 0).map((event) => {
    const launch = launches[event.launch];
    const lane = depth + devices.findIndex((device) => device.id === launch.device);
    const label = launch.nodes[0] ?? launch.kernel;
    return { event, lane, colour: colourOfOp(launch.op), label, text: () => describe(launch) };
  });
  const bars = [...spans, ...kernels].map((bar) => ({
    ...bar,
    start: (bar.event.start_ns - run.start_ns) / 1e6,
    end: (endOf(bar.event) - run.start_ns) / 1e6,
    describe: () => `${short(bar.event.duration_ns / 1e6)} ms: ${bar.text()}`,
  }));
  const lanes = ["caller", ...Array(depth - 1).fill(""), ...(run.run > 0 ? devices.map(({ id }) => id) : [])];
  drawTimeline(byId("timeline"), lanes, bars, run.duration_ns / 1e6);
  byId("ops").style.visibility = run.run > 0 ? "visible" : "hidden";
}

function showRoofline() {
  const device = devices[byId("device").selectedIndex];
  const dots = launches
    .filter((launch) => launch.device === device.id)
    .filter((launch) => launch.flops > 0 && launch.bytes > 0 && launch.median_ms > 0)
    .map((launch) => ({
      intensity: launch.flops / launch.bytes,
      rate: perSecond(launch.flops, launch),
      weight: msPerRun(launch) / kernelMs,
      colour: colourOfOp(launch.op),
      describe: () => describe(launch),
    }));
  drawRoofline(byId("roofline"), device.ceilings, dots);
}

function showMemory() {
  const series = devices.map(({ id }, i) => ({
    name: id,
    colour: palette[i % palette.length],
    steps: profile.memory.filter(({ device }) => device === id).map((s) => [s.time_ns / 1e6, s.bytes / 1e6]),
  }));
  drawMemory(byId("memory"), series, endOf(runs.at(-1)) / 1e6);
}

function showCharts() {
  showTimeline();
  showRoofline();
  showMemory();
}

function offerChoices() {
  for (const run of runs) add(byId("run"), "option", {}, `${run.name}, ${short(run.duration_ns / 1e6)} ms`);
  // The median run, of those that the timeline has room for.
  const lastRun = profile.events.findLast((event) => event.category !== "run")?.run ?? 0;
  const warm = runs.slice(1, lastRun + 1).sort((a, b) => a.duration_ns - b.duration_ns);
  byId("run").selectedIndex = warm[warm.length >> 1]?.run ?? 0;
  byId("run").onchange = showTimeline;
  for (const { id } of devices) add(byId("device"), "option", {}, id);
  byId("device").hidden = devices.length === 1;
  byId("device").onchange = showRoofline;
  for (const { name } of ops.slice(0, palette.length))
    addSwatch(add(byId("ops"), "span", {}, name), colourOfOp(name));
}

showHeader();
showTables();
offerChoices();
showCharts();
onresize = showCharts;
