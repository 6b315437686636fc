
// Draws one item, from the JSON of item.py. Users' text only ever becomes text nodes.
// evhItem.draw(item) gives the whole of it; the other members are its parts.

const evhItem = (() => {
  const FOLD_FROM = 700; // Characters of a tool's result.
  const INLINE = /(`{1,3})([^`\n]+)\1|(?<![\w*])(\*\*|\*)(?![\s*])([^*\n]+)(?<!\s)\3(?![\w*])/g;
  const FENCE = /^\s*(`{3,}(?=[^`]*$)|~{3,})/;
  const TABLE_RULE = /^\s*\|[\s:|-]*-[\s:|-]*$/;
  const LINE_STYLES = [[/^#{1,6} +/, "md-heading"], [/^\s*[-*+] +/, "md-bullet"], [/^> ?/, "md-quote"]];
  const options = { markdown: true, prompts: [] };

  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    if (className) made.className = className;
    for (const child of children.flat(Infinity)) if (child) made.append(child);
    return made;
  }

  const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

  // Markdown keeps its signs, hidden, so that an element's text is its source and a search can
  // mark any of it. Links, images and HTML stay as they were typed.

  const sign = (text) => element("span", "md-sign", text);

  function inline(text) {
    const parts = [];
    let done = 0;
    for (const found of text.matchAll(INLINE)) {
      const [whole, ticks, code, stars, stressed] = found;
      const inner = ticks ? element("code", "", code) : element(stars === "*" ? "em" : "strong", "", inline(stressed));
      parts.push(text.slice(done, found.index), sign(ticks ?? stars), inner, sign(ticks ?? stars));
      done = found.index + whole.length;
    }
    return [parts, text.slice(done)];
  }

  function markdownLine(line) {
    const [start, style] = LINE_STYLES.find(([pattern]) => pattern.test(line)) ?? [];
    if (!start) return line.trim() ? element("div", "", inline(line)) : element("div", "md-gap", sign(line));
    const [signs] = start.exec(line);
    const drawn = element("div", style, sign(signs), inline(line.slice(signs.length)));
    drawn.style.setProperty("--depth", signs.search(/\S/));
    return drawn;
  }

  function markdownTable([head, rule, ...body]) {
    const row = (line, tag) => element("tr", "", line.match(/^\s*\|[^|]*(?:\|\s*$)?|\|[^|]*(?:\|\s*$)?/g).map((cell) => {
      const [, before, text, after] = /^(\s*\|)([^|]*)(.*)$/s.exec(cell);
      return element(tag, "", sign(before), inline(text), sign(after));
    }));
    const rows = [row(head, "th"), element("tr", "md-sign", element("td", "", rule)), body.map((line) => row(line, "td"))];
    return element("div", "md-table", element("table", "", rows));
  }

  function markdown(text) {
    const lines = text.split(/(?<=\n)/);
    const blocks = [];
    const endOf = (from, isInside) => {
      while (from < lines.length && isInside(lines[from])) from += 1;
      return from;
    };
    const isRow = (line) => /^\s*\|/.test(line);
    for (let at = 0, end; at < lines.length; at = end) {
      const fence = FENCE.exec(lines[at])?.[1];
      if (fence) {
        end = endOf(at + 1, (line) => !line.trim().startsWith(fence)) + 1;
        blocks.push(sign(lines[at]), element("pre", "", lines.slice(at + 1, end - 1).join("")), sign(lines[end - 1]));
      } else if (isRow(lines[at]) && lines[at + 1]?.length < 2000 && TABLE_RULE.test(lines[at + 1])) {
        end = endOf(at, isRow);
        blocks.push(markdownTable(lines.slice(at, end)));
      } else {
        end = at + 1;
        blocks.push(markdownLine(lines[at]));
      }
    }
    return blocks;
  }

  const textOf = ({ text }) => (typeof text === "number" ? options.prompts[text] : text);
  const literal = (text) => element("pre", "text", text || element("i", "faint", "empty"));
  const prose = (text) => (options.markdown && text ? element("div", "text prose", markdown(text)) : literal(text));
  const folded = (className, summary, ...inside) => element("details", className, element("summary", "", summary), inside);

  function drawBlock(block, isLast) {
    const { code, caption, tool, call_id: id } = block;
    const text = textOf(block);
    const body = code ? literal(text) : prose(text);
    if (!caption) return body;
    const title = [element("span", "", caption), " ", tool && element("b", "text", tool), " ", id && element("small", "text call-id", id)];
    if (caption === "call" || isLast || text.length < FOLD_FROM) return element("div", caption === "call" ? "block call" : "block", element("p", "", title), body);
    const start = element("span", "preview", text.slice(0, 400).replace(/\s+/g, " "));
    return folded("block", [title, " ", element("small", "", counted(text.split("\n").length, "line")), start], body);
  }

  function drawTurn(turns, at) {
    const { role, name, blocks } = turns[at];
    const isLast = at === turns.length - 1;
    const title = [element("b", "", role), " ", name && element("span", "text", name), " ", element("small", "", `${at + 1}`)];
    const body = blocks.length ? blocks.map((block) => drawBlock(block, isLast)) : element("i", "faint", "empty");
    const isPrompt = ["system", "developer"].includes(role) && blocks.length && !isLast;
    const start = isPrompt && element("span", "preview", textOf(blocks[0]).slice(0, 400));
    const drawn = isPrompt ? folded("turn", [title, start], body) : element("section", "turn", element("header", "", title), body);
    drawn.dataset.role = role;
    return drawn;
  }

  function drawTurns(turns, from = 0, to = turns.length) {
    return element("div", "turns", turns.slice(from, to).map((_, n) => drawTurn(turns, from + n)));
  }

  /** Prose, JSON or a conversation. Markdown is drawn only `inFull`: elsewhere each sign may count. */
  function drawContent(content, inFull) {
    if (Array.isArray(content)) return drawTurns(content);
    return typeof content === "string" ? (inFull ? prose : literal)(content) : literal(content.text);
  }

  function captioned(caption, content) {
    return content !== undefined && element("div", "", element("h4", "", caption), drawContent(content));
  }

  function drawGiven({ id, input, expected, context }) {
    const given = element("div", "given", input !== id && captioned("input", input), captioned("expected", expected));
    return element("div", "asked", given, captioned("context", context));
  }

  function drawMeta({ meta = [] }) {
    const chip = ([field, value]) => element("li", "text", `${field}: ${value}`);
    const chips = element("ul", "chips", meta.map(chip));
    const isLong = meta.length > 12 || meta.join().length > 400;
    return isLong ? folded("meta", counted(meta.length, "meta value"), chips) : chips;
  }

  /** The scores of an answer, with their reasons and whatever went wrong. */
  function drawScores({ scores, reasons = [], usage, problems = [], replies = [], earlier = [] }) {
    const said = (className) => ([caption, text]) =>
      element("p", className, element("span", "faint", `${caption}: `), element("span", "text", text));
    const problem = ([name, why]) => element("li", "text", "\u26a0\ufe0e ", element("b", "", name), why && `: ${why}`);
    return element("div", "judged",
      scores && element("p", "scores", scores),
      reasons.map(([measure, why]) => said("reason")([`reason for ${measure}`, why])),
      problems.length && element("ul", "alerts", problems.map(problem)),
      earlier.map(said("earlier")),
      replies.map(([measure, reply]) => captioned(`judge's reply, for ${measure}`, reply)),
      usage && element("p", "faint", usage));
  }

  /** How many turns two conversations begin with alike. Calls' ids are random, so they do not count. */
  function commonTurns(one = [], other = []) {
    const key = (turn) => JSON.stringify(turn, (name, value) => (name === "call_id" ? undefined : value));
    const first = one.findIndex((turn, at) => key(turn) !== key(other[at]));
    return first < 0 ? one.length : first;
  }

  function drawSide(answer, title, from) {
    const { transcript, output } = answer;
    const lastReply = transcript?.findLast((turn) => turn.role === "assistant")?.blocks.find((block) => !block.caption);
    return element("section", "side",
      title && element("h3", "", title),
      drawScores(answer),
      transcript && (from < transcript.length ? drawTurns(transcript, from) : element("p", "faint", "No further turn.")),
      output !== undefined && output !== lastReply?.text && [transcript && element("h4", "", "output"), drawContent(output, true)]);
  }

  /** Answers at full height, side by side. The turns that two begin with alike are folded above them. */
  function drawAnswers(answers) {
    const [one, other] = answers.map((answer) => answer.transcript);
    const common = answers.length === 2 ? commonTurns(one, other) : 0;
    const isAll = common && common === one.length && common === other.length;
    const summary = isAll ? "The two conversations are the same" : `Alike for ${counted(common, "turn")}; they differ from turn ${common + 1}`;
    const title = (answer, n) => answer.title ?? (answers.length > 1 && `Output ${String.fromCharCode(65 + n)}`);
    return element("div", "in-full",
      common && Object.assign(folded("common", summary, drawTurns(one, 0, common)), { open: isAll }),
      element("div", "sides", answers.map((answer, n) => drawSide(answer, title(answer, n), common))));
  }

  function draw(item) {
    const header = element("header", "", element("h2", "text", item.id), drawMeta(item));
    return element("div", "item", header, drawGiven(item), drawAnswers(item.answers ?? []));
  }

  return { options, element, counted, textOf, draw, drawMeta, drawGiven, drawContent, drawScores, drawAnswers };
})();
