
// The explorer's open item: a card for each arm, and one or two answers in full beneath them.

const { element, counted } = evhItem;
const GRADES = ["wrong", "partial", "right", "gap", "none"];
const SIGNS = { right: "\u2713", partial: "\u25d0", wrong: "\u2717", gap: "?", none: "\u00b7" };
const GRADE_WORDS = { right: "right", partial: "partial", wrong: "wrong", gap: "not scored", none: "no measure" };
const FEW_CARDS = 4;
const FEW_ARMS = 8;

function button(className, text, onclick, more = {}) {
  return Object.assign(element("button", className, text), { type: "button", onclick }, more);
}

class Detail {
  constructor(explorer, place) {
    const { item, cards } = explorer.texts.entries[place];
    Object.assign(this, { explorer, place, item, state: explorer.state, search: explorer.search });
    this.byArm = explorer.index.arms.map((arm, n) => {
      const card = cards.find((each) => each.arms.includes(n));
      return { arm, card, ...explorer.markOf(n, place) };
    });
    this.byArm.sort((a, b) => this.isChosen(b) - this.isChosen(a));
    this.choices = this.byArm.flatMap(({ arm, card }) => card.answers
      .filter((answer) => answer.transcript || answer.output !== undefined)
      .map((answer) => {
        const title = card.answers.length > 1 ? `${arm}, pass ${answer.number ?? 1}` : arm;
        return { ...answer, title, key: Detail.keyOf(arm, answer) };
      }));
    const [left, right] = ["left", "right"].map((side) => this.choices.find(({ key }) => key === this.state.get(side)));
    const talks = this.choices.filter((answer) => answer.transcript);
    const first = talks.find((answer) => this.hasHit(answer)) ?? talks[0];
    this.left = left ?? first ?? (right && this.choices.find((answer) => answer !== right));
    this.right = right;
    this.absent = [!left && this.state.get("left"), !right && this.state.get("right")].filter(Boolean);
  }

  static keyOf(arm, answer) {
    return `${answer.number ?? 1}:${arm}`;
  }

  isChosen({ arm }) {
    return arm === this.state.get("arm");
  }

  hasHit(answer) {
    return !this.search.isEmpty && this.search.findsAny(Search.ofAnswer(answer));
  }

  draw() {
    const { explorer, item } = this;
    const link = Object.assign(element("a", "text", item.id), { href: explorer.link({ item: item.id }), title: "A link to this item" });
    const groups = this.groups();
    const inFull = [this.left, this.right].filter(Boolean);
    return element("div", "item",
      element("header", "", element("h2", "", link), evhItem.drawMeta(item), this.drawSteps()),
      evhItem.drawGiven(item),
      element("div", groups.length > FEW_CARDS ? "cards many" : "cards", groups.map((group) => this.drawCard(group))),
      this.choices.length && this.drawChoosers(),
      this.absent.map((key) => element("p", "warn absent", `This item has no output of ${key.replace(/^(\d+):(.*)/s, "$2, pass $1")}.`)),
      inFull.length && evhItem.drawAnswers(inFull));
  }

  /** Of many arms, those that did just the same share one card. */
  groups() {
    const groups = [];
    for (const each of this.byArm) {
      const isAlike = ([first]) => first.card === each.card && first.letter === each.letter && !this.isChosen(first);
      const group = this.byArm.length > FEW_ARMS && groups.find(isAlike);
      if (group) group.push(each);
      else groups.push([each]);
    }
    const weight = ([first]) => (this.isChosen(first) ? 2 : groups.length > FEW_CARDS && first.flipped ? 1 : 0);
    return groups.sort((a, b) => weight(b) - weight(a));
  }

  drawSteps() {
    const { explorer } = this;
    const step = (by, text, ariaLabel) =>
      button(`step-${by}`, text, () => explorer.step(by), { ariaLabel, disabled: explorer.neighbour(by) === undefined });
    return element("div", "steps",
      button("next-hit", "", () => explorer.nextHit(1), { hidden: true }),
      button("to-list", "List", () => explorer.focusList()),
      step(-1, "\u2039", "Previous item"),
      step(1, "\u203a", "Next item"));
  }

  drawCard(group) {
    const [{ arm, card, grade, flipped }] = group;
    return element("section", `answer is-${grade}`,
      element("header", "",
        element("h3", "", group.length > 1 ? `${group.length} arms alike` : arm),
        flipped && element("span", "tag", "flipped"),
        element("span", "", `${SIGNS[grade]} ${GRADE_WORDS[grade]}`)),
      element("div", "passes", card.answers.map((answer) => this.drawPass(arm, answer, card.answers.length > 1))),
      !card.answers.length && element("p", "", "Not run on this item."),
      group.length > 1 && element("ul", "chips scroll tall", group.map((each) => element("li", "", each.arm))));
  }

  drawPass(arm, answer, isOneOfSeveral) {
    const { number = 1, output, transcript } = answer;
    const drawn = output !== undefined && evhItem.drawContent(output);
    if (drawn) drawn.classList.add("output");
    return element("div", transcript ? "has-turns" : "",
      isOneOfSeveral && element("h4", "", `pass ${number}`),
      drawn,
      evhItem.drawScores(answer),
      transcript && this.drawReadLink(Detail.keyOf(arm, answer), answer));
  }

  drawReadLink(key, answer) {
    const calls = answer.transcript.flatMap((turn) => turn.blocks).filter((block) => block.caption === "call");
    const text = [counted(answer.transcript.length, "turn"), calls.length && counted(calls.length, "call")];
    const link = element("a", "", text.filter(Boolean).join(", "));
    link.href = this.explorer.link({ item: this.item.id, left: key, right: "" });
    if ([this.left?.key, this.right?.key].includes(key)) link.ariaCurrent = "true";
    return element("p", "read", link, " ", this.hasHit(answer) && element("span", "tag", "has hits"));
  }

  drawChoosers() {
    const { explorer } = this;
    const chooser = (side, label, none) => {
      const option = ({ title, scores, key }) => new Option(scores ? `${title} (${scores.slice(0, 40)})` : title, key);
      const select = element("select", "", none && new Option(none, ""), this.choices.map(option));
      Object.assign(select, { name: side, value: this[side]?.key ?? "" });
      select.onchange = () => explorer.go({ item: this.item.id, left: this.left?.key, right: this.right?.key, [side]: select.value });
      return element("label", "", label, select);
    };
    const unfold = () => explorer.root.querySelectorAll(".in-full details").forEach((fold) => (fold.open = true));
    const toggle = () => {
      evhItem.options.markdown = !evhItem.options.markdown;
      explorer.redraw();
    };
    return element("div", "reading",
      chooser("left", "Read in full", !this.choices.some((answer) => answer.transcript) && "none"),
      this.choices.length > 1 && chooser("right", "beside", "none"),
      this.left?.transcript && button("unfold", "Unfold all", unfold),
      this.left && button("as-typed", evhItem.options.markdown ? "Show as typed" : "Draw Markdown", toggle));
  }
}
