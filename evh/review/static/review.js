
// The review app. The server decides what comes next and what may be seen; this only draws it.
// Users' text only ever becomes text nodes.

(() => {
  const { element, counted } = evhItem;
  const find = (id) => document.getElementById(id);
  const figure = (number) => number.toLocaleString("en");
  const TO_FIX = "to-fix";
  const GONE = {
    message: "evh review has stopped, so that was not saved. Every label before it is",
    fix: "run evh review again, and open the address that it prints",
  };
  const drafts = new Map(); // Notes that were typed for tasks that have no label yet.
  let screen, toFix, isBusy, hotkeys = {};
  evhItem.options.markdown = false;

  async function post(path, body) {
    const options = { method: "POST", body: JSON.stringify(body), keepalive: path === "store" };
    const response = await fetch(`/${path}${location.search}`, options).catch(() => null);
    const reply = (await response?.json().catch(() => null)) ?? { error: GONE };
    if (reply.error) say(`${reply.error.message}. Fix: ${reply.error.fix}.`, "bad");
    return reply.error ? null : reply;
  }

  /** A key that is pressed while the last is being saved is dropped: its output is not yet shown. */
  async function act(action, fields) {
    if (isBusy) return;
    isBusy = true;
    const here = screen && { measure: screen.question.measure, queue: screen.queue, task: screen.card?.task };
    const next = await post("key", { action, ...here, ...fields });
    isBusy = false;
    if (!next) return;
    if (action === "label") drafts.delete(here.task);
    const isElsewhere = next.card?.task !== screen?.card?.task;
    [screen, toFix] = [next, null];
    draw();
    if (isElsewhere) scrollTo(0, 0);
  }

  const label = (value) => act("label", { value, note: find("note").value });

  async function open(queue) {
    if (queue !== TO_FIX) return act("open", { queue, task: null });
    const remarks = await post("expected", {});
    if (!remarks) return;
    toFix = remarks;
    draw();
  }

  function say(text, tone = "") {
    Object.assign(find("receipt"), { textContent: text, className: tone });
  }

  function button(keys, text, action, className = "") {
    for (const key of keys) hotkeys[key] = action;
    const made = element("button", className, element("span", "", text), keys[0] && element("kbd", "", keys[0]));
    made.type = "button";
    made.addEventListener("click", (event) => {
      if (event.detail) made.blur(); // After a click, Space must scroll, and not label again.
      action();
    });
    return made;
  }

  function tabs() {
    const shown = screen.tabs.filter((tab) => tab.total || tab.name === screen.queue);
    const list = { name: TO_FIX, title: "To fix", total: screen.to_fix, done: 0 };
    return screen.to_fix ? [...shown, list] : shown;
  }

  function drawTabs(current) {
    find("tabs").replaceChildren(...tabs().map(({ name, title, done, total }) => {
      const tab = button([], title, () => open(name));
      tab.append(element("small", "", total > done ? figure(total - done) : "\u2713"));
      if (name === current) tab.ariaCurrent = "true";
      return tab;
    }));
    const [nav, tab] = [find("tabs"), find("tabs").querySelector("[aria-current]")];
    if (tab) nav.scrollLeft = tab.offsetLeft - (nav.clientWidth - tab.offsetWidth) / 2;
    const names = tabs().map((each) => each.name);
    hotkeys["]"] = () => open(names[(names.indexOf(current) + 1) % names.length]);
    hotkeys["["] = () => open(names.at(names.indexOf(current) - 1));
  }

  function typedAnswer(card, placeholder, firstKeys, suggestions = []) {
    const input = Object.assign(element("input"), { placeholder, ariaLabel: placeholder, autocomplete: "off" });
    const list = Object.assign(element("datalist", "", suggestions.map((each) => new Option(each))), { id: "classes" });
    if (suggestions.length) input.setAttribute("list", list.id);
    if (card.label && !["yes", "no"].includes(card.label)) input.value = card.label;
    for (const key of firstKeys) {
      hotkeys[key] = () => {
        input.value = key === "/" ? "" : key;
        input.focus();
      };
    }
    const form = element("form", "typed", input, list, element("button", "", element("kbd", "", "\u21b5")));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      label(input.value);
    });
    return form;
  }

  function drawAnswers(card) {
    const { measure, kind, classes = [] } = screen.question;
    const choice = (keys, text, value, tone) => {
      const made = button(keys, text, () => label(value), `choice ${tone ?? ""}`);
      made.ariaPressed = card.label?.toLowerCase() === value.toLowerCase();
      return made;
    };
    const asked = (before, after) => element("span", "asking", before, element("b", "", measure), after);
    const digits = [..."0123456789.-"];
    if (card.is_pair) {
      return [asked("Better on ", "?"), choice(["a"], "A", "first"), choice(["t"], "Tie", "tie"), choice(["b"], "B", "second")];
    }
    if (kind === "number") return [asked("", ":"), typedAnswer(card, "a number", digits)];
    if (kind === "class") {
      if (classes.length > 9) return [asked("True class for ", ":"), typedAnswer(card, "/ to type it", ["/"], classes)];
      return [asked("True class for ", ":"), ...classes.map((name, n) => choice([`${n + 1}`], name, name))];
    }
    return [
      asked("", "?"),
      choice(["y", "1"], "Yes", "yes", "good"),
      choice(["n", "0"], "No", "no", "bad"),
      ...(kind === "share" ? [typedAnswer(card, "0 to 1", digits)] : []),
    ];
  }

  function drawCard(card) {
    const fact = ([name, said]) => element("li", "text", element("b", "", name), ` ${said}`);
    const isRemarked = card.remark !== null;
    const toggleRemark = () => (isRemarked ? act("not-wrong") : askForRemark(true));
    const [number, count] = card.number;
    const title = (answer) => [count > 1 ? `Output ${number} of ${count}` : "Output", answer.title].filter(Boolean).join(": ");
    const answers = card.item.answers.map((answer) => (card.is_pair ? answer : { ...answer, title: title(answer) }));
    const drawn = evhItem.draw({ ...card.item, answers });
    drawn.querySelector("header").append(
      card.is_blind ? element("span", "tag", "arm and score hidden") : "",
      element("span", "grow"),
      card.has_expected ? button(["e"], isRemarked ? "Unmark expected" : "Mark expected as wrong", toggleRemark, "quiet outlined") : "");
    if (isRemarked) {
      const remark = element("p", "remark text", element("b", "", "You marked the expected value as wrong. "), card.remark);
      drawn.querySelector(".asked").after(remark);
    }
    return element("article", "card", drawn, card.facts.length && element("ul", "chips others", card.facts.map(fact)));
  }

  function table(header, rows) {
    const row = (tag, cells) => element("tr", "", cells.map((cell) => element(tag, "text", `${cell}`)));
    return element("div", "scroll", element("table", "", element("thead", "", row("th", header)), element("tbody", "", rows.map((cells) => row("td", cells)))));
  }

  function drawEnd({ name, done, skipped, total }) {
    const tallies = screen.preferences.map(({ arms, wins, ties }) => [arms[0], wins[0], arms[1], wins[1], ties]);
    const mayGrow = name === "sample" && !screen.is_all_drawn;
    return element("article", "card end",
      element("h2", "", !total ? "This queue is empty" : skipped ? "Only skipped outputs are left" : mayGrow ? "This draw is done" : "This queue is done"),
      total && element("p", "faint", `${figure(done)} of ${figure(total)} done. The labels are in the store: commit them to share them.`),
      tallies.length && table(["arm", "preferred", "other arm", "preferred", "ties"], tallies),
      skipped && button(["g"], `Go back to ${counted(skipped, "skipped output")}`, () => act("skipped"), "choice"),
      mayGrow && button(["d"], "Draw more", () => open("sample"), "choice"));
  }

  function drawList(remarks) {
    const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
    return element("article", "card to-fix", remarks.map(({ id, place, expected, who, note }) =>
      element("section", "item",
        element("h3", "text", element("code", "", place)),
        element("p", "faint", "Item ", element("b", "text", id), " expects"),
        element("pre", "text", text(expected)),
        element("p", "text", element("span", "faint", `${who}: `), note ?? "this is wrong"))));
  }

  function askForRemark(isAsking) {
    [find("remarking").hidden, find("noting").hidden] = [!isAsking, isAsking || !screen.card || !!toFix];
    find("remark").value = "";
    if (isAsking) find("remark").focus();
  }

  function draw() {
    const { goal, who, measures, question, queue, receipt } = screen;
    const tab = screen.tabs.find((each) => each.name === queue);
    const card = toFix ? null : screen.card;
    hotkeys = {
      "?": () => find("keys").showModal(),
      m: () => find("note").focus(),
      r: () => {
        evhItem.options.markdown = !evhItem.options.markdown;
        draw();
      },
    };
    document.activeElement.blur();
    document.title = `${figure(tab.done)}/${figure(tab.total)} \u00b7 ${goal} \u00b7 evh review`;
    history.replaceState(null, "", `#${new URLSearchParams({ measure: question.measure, queue })}`);
    find("goal").textContent = goal;
    find("who").textContent = who;
    find("measure").replaceChildren(...measures.map((name) => new Option(name, name, false, name === question.measure)));
    find("measure").hidden = measures.length < 2;
    drawTabs(toFix ? TO_FIX : queue);
    Object.assign(find("progress"), { max: tab.total || 1, value: toFix ? 0 : tab.done });
    find("purpose").textContent = toFix ? "Expected values that are marked wrong. Edit these places, then run evh rescore. A remark lapses once its value is edited." : tab.purpose;
    find("count").textContent = toFix ? "" : `${figure(tab.done)} of ${figure(tab.total)}${tab.skipped ? `, ${figure(tab.skipped)} skipped` : ""}`;
    find("stage").replaceChildren(toFix ? drawList(toFix) : card ? drawCard(card) : drawEnd(tab));
    find("answers").replaceChildren(...(card ? drawAnswers(card) : []));
    find("note").value = drafts.get(card?.task) ?? card?.note ?? "";
    askForRemark(false);
    const undo = Object.assign(button(["u"], "Undo", () => act("undo"), "quiet"), { disabled: !screen.can_undo });
    const back = button(["\u2190", "ArrowLeft"], "Back", () => act("back"), "quiet");
    const skip = card && button(["s", "ArrowRight"], card.is_done ? "Next" : "Skip", () => act("skip"), "quiet");
    find("moves").replaceChildren(back, skip ?? "", undo);
    find("dock").hidden = !!toFix;
    say(receipt?.text ?? "", { true: "agrees", false: "disagrees" }[receipt?.agrees]);
  }

  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || find("keys").open) return;
    if (event.target.matches("input, select")) {
      if (event.key !== "Escape") return;
      event.target.blur();
      return askForRemark(false);
    }
    const action = hotkeys[event.key] ?? hotkeys[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    if (!event.repeat) action(); // A key that is held down must not label what nobody has read.
  });
  find("note").addEventListener("input", ({ target }) => drafts.set(screen.card.task, target.value));
  find("noting").addEventListener("submit", (event) => {
    event.preventDefault();
    find("note").blur();
    if (screen.card.label) label(screen.card.label);
    else say("The note is saved with the label that you give next.");
  });
  find("remarking").addEventListener("submit", (event) => {
    event.preventDefault();
    act("wrong", { note: find("remark").value });
  });
  find("measure").addEventListener("change", ({ target }) => act("open", { measure: target.value, task: null }));
  find("help").addEventListener("click", () => find("keys").showModal());
  addEventListener("pagehide", () => post("store", {}));

  const { measure, queue } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  act("open", { measure, queue });
})();
