// How the cascade world is shown. A user's state is the wave that reached them, where 0 is a seed, or -1.
import { policyLines, referenceLine } from "./charts.js";
import { counted, figure } from "./dom.js";

const WAVE_COLOURS = 5;

function waveColour(state) {
  return state < 0 ? "idle" : `wave-${Math.min(state, WAVE_COLOURS - 1)}`;
}

/** Return the mean of rounds 1 to each. */
function runningMeans(values) {
  let sum = 0;
  return values.map((value, round) => (value === null ? null : (sum += value) / round));
}

/** Return a frame as it stands after one of its waves. Everything on the page is drawn from this, and so agrees. */
export function untilWave(frame, wave) {
  const soFar = (state) => (state > wave ? -1 : state);
  const userSoFar = (user) => ({
    ...user,
    states: user.states.map((state, at) => (user.since + at === frame.step ? soFar(state) : state)),
    influencers: { ...user.influencers, states: user.influencers.states.map(soFar) },
  });
  const paneSoFar = (pane) => ({
    ...pane,
    states: pane.states.map(soFar),
    adopters: pane.waves.slice(0, wave + 1).reduce((sum, count) => sum + count, 0),
    inspected: pane.inspected && userSoFar(pane.inspected),
  });
  return { ...frame, wave, partway: true, panes: frame.panes.map(paneSoFar) };
}

export const CASCADE = {
  unit: "round",
  speed: 1,
  won: "reached",
  paid: "Times a seed",
  credit: "Users reached, each credited to the seed that their cascade began with,",
  lists: () => ({ now: "Seeds now", total: "Seeds so far", credit: "Brought in" }),
  guide: [
    "Each dot is a user. Every round the policy picks a few seeds, and word spreads from them along each tie by " +
      "chance, wave by wave. A line shows who may have passed it to whom.",
    "The policy must learn those chances. Regret is how many more users the best seeds, picked knowing them, " +
      "reach with the same luck.",
  ],
  colour: waveColour,
  present: () => true,
  adopted: (state) => state >= 0,
  amount: figure,
  stateName: (run, state) => (state < 0 ? "not reached" : state === 0 ? "seed" : `wave ${state}`),
  clock: (run, step, last) => `Round ${figure(step)}${last === undefined ? "" : ` of ${figure(last)}`}`,
  influencerColumns: () => "their wave, and chance",

  caption(run, frame, pane) {
    return `${figure(pane.adopters)} of ${figure(run.users)} reached${frame.partway ? ` by wave ${frame.wave}` : ""}`;
  },

  legend() {
    const waves = Array.from({ length: WAVE_COLOURS - 1 }, (_, at) => ({
      colour: waveColour(at + 1),
      text: `Wave ${at + 1}${at === WAVE_COLOURS - 2 ? " or later" : ""}`,
    }));
    return [{ colour: "wave-0", kind: "paid", text: "Seed" }, ...waves, { colour: "idle", text: "Not reached" }];
  },

  tip(run, frame, state) {
    return this.stateName(run, state);
  },

  figures(run, { partway, step }, { adopters, spent, regret }) {
    const known = !partway && step > 0; // they are measured when the cascade has run its course
    return [
      ["adopters", figure(adopters), `reached of ${figure(run.users)}`],
      ["spent", figure(spent), "seeds"],
      ["best", known ? figure(adopters + regret) : "–", "by best seeds"],
      ["regret", known ? figure(regret) : "–"],
    ];
  },

  charts(run, rows, frame) {
    const ended = (value, round) => (round === 0 || (frame.partway && round >= frame.step) ? null : value);
    const complete = (line) => ({ ...line, values: line.values.map(ended) });
    const averaged = (line) => ({ ...line, values: runningMeans(line.values) });
    const best = rows.map(({ policies: [first] }) => first.adopters + first.regret);
    const reached = [...policyLines(run, rows, "adopters"), referenceLine("best seeds", best)].map(complete);
    const regret = policyLines(run, rows, "regret").map(complete).map(averaged);
    return [
      { title: "Users reached", format: figure, lines: reached },
      { title: "Average regret so far", format: (value) => figure(value, 1), lines: regret },
    ];
  },

  reasons(run, frame, { state: wave, tried }) {
    const influencers = counted(tried, "influencer");
    if (frame.step === 0) return ["No round has been played yet."];
    if (wave === 0) return ["A seed: the policy chose them this round."];
    if (wave > 0) return [`Reached in wave ${wave}, having ${influencers} in the wave before.`];
    if (frame.partway) return [`Not reached by wave ${frame.wave}.`];
    return [tried ? `Not reached, though word got to ${influencers}.` : "Not reached, nor was any influencer."];
  },

  history(rounds, reached, seeded) {
    const asSeed = seeded ? `; a seed (bars) in ${figure(seeded)}` : "";
    return `Reached in ${figure(reached)} of ${counted(rounds, "round")}${asSeed}.`;
  },
};
