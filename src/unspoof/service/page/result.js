// Draws an answer. Whatever came from a user or the service goes in as text, never as markup.

export const $ = (id) => document.getElementById(id);

const WORDS = {
  bonafide: ["Live speech", "This sounds like a person speaking into the microphone."],
  spoof: ["Spoof", "This sounds replayed or synthetic."],
  inconclusive: ["Inconclusive"],
};
const COLOURS = [[8, 8, 24], [62, 22, 110], [168, 48, 110], [244, 122, 62], [252, 244, 184]];

const signed = (score) => (score < 0 ? "−" : score > 0 ? "+" : "") + Math.abs(score).toFixed(1);
const percent = (share) => `${100 * share}%`;
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function showResult(name, answer, seconds, thresholds) {
  const [title, meaning] = WORDS[answer.verdict];
  $("result").className = answer.verdict;
  $("name").textContent = name;
  $("verdict").textContent = title;
  $("meaning").textContent = answer.reason ? `${capitalised(answer.reason)}.` : meaning;
  const scores = Object.entries({ score: answer.score, ...answer.detectors });
  $("scores").replaceChildren(...scores.filter(([, score]) => score !== null).map(figure));
  drawScale(answer.score, thresholds);
  drawSpectrogram(answer.spectrogram);
  const parts = (answer.channels ?? [answer]).filter((part) => part.timeline.length);
  $("timelines").replaceChildren(...parts.flatMap((part) => timeline(part, seconds, thresholds)));
  drawTicks(seconds);
  $("ticks").hidden = !parts.length && !answer.spectrogram;
  $("player").ontimeupdate = () => {
    $("playhead").hidden = false;
    $("playhead").style.left = percent(Math.min($("player").currentTime / seconds, 1));
  };
  $("result").hidden = false;
}

// The player appears only if the browser can play the format.
export function offerPlayback(file) {
  const player = $("player");
  URL.revokeObjectURL(player.src);
  player.pause();
  player.hidden = $("playhead").hidden = true;
  player.onloadedmetadata = () => (player.hidden = !file);
  if (file) player.src = URL.createObjectURL(file);
}

function figure([name, score]) {
  const label = name === "score" ? "Score" : `Live vs ${name}`;
  return element("div", "", element("dt", "", label), element("dd", "", signed(score)));
}

function drawScale(score, { lower, upper }) {
  $("scale").hidden = score === null;
  const reach = 1.15 * Math.max(4, -lower, upper, Math.abs(score));
  const widths = [reach + lower, upper - lower, reach - upper];
  $("scale").querySelectorAll(".zones span").forEach((zone, i) => (zone.style.flex = widths[i]));
  $("needle").style.left = percent((score + reach) / (2 * reach));
  const [left, right] = $("scale").querySelectorAll(".ends span");
  left.textContent = `Spoof below ${signed(lower)}`;
  right.textContent = `Live above ${signed(upper)}`;
}

function drawSpectrogram(picture) {
  $("picture").hidden = !picture;
  if (!picture) return;
  const image = new ImageData(picture.columns, picture.rows);
  const levels = atob(picture.levels);
  for (let cell = 0; cell < levels.length; cell++) {
    const place = (levels.charCodeAt(cell) / 256) * (COLOURS.length - 1);
    const [from, to] = COLOURS.slice(Math.floor(place));
    image.data.set([...from.map((value, i) => value + (to[i] - value) * (place % 1)), 255], 4 * cell);
  }
  Object.assign($("spectrogram"), { width: image.width, height: image.height });
  $("spectrogram").getContext("2d").putImageData(image, 0, 0);
}

function timeline(part, seconds, { upper }) {
  const reach = 1.1 * Math.max(3, ...part.timeline.map(({ score }) => Math.abs(score)));
  const bars = part.timeline.map(({ start, end, score, suspect }) => {
    const tone = suspect ? "spoof" : score > upper ? "bonafide" : "inconclusive";
    const bar = element("div", `stretch ${tone}`, element("span", "", signed(score)));
    bar.title = `${start.toFixed(1)}–${end.toFixed(1)} s: ${signed(score)}${suspect ? ", suspect" : ""}`;
    Object.assign(bar.style, {
      left: percent(start / seconds),
      width: percent((end - start) / seconds),
      height: percent(Math.abs(score) / reach / 2),
      [score < 0 ? "top" : "bottom"]: "50%",
    });
    return bar;
  });
  const title = "channel" in part ? `Channel ${part.channel}: ${WORDS[part.verdict][0]}` : "Timeline";
  const key = element("span", "note", " · a score for each stretch of speech; up is live, red is suspect");
  return [element("h3", "", title, key), element("div", "timeline", ...bars)];
}

function drawTicks(seconds) {
  const step = [0.5, 1, 2, 5, 10, 30, 60].find((s) => seconds / s <= 7) ?? 60 * Math.ceil(seconds / 420);
  const ticks = [];
  for (let time = 0; time < 0.92 * seconds; time += step) {
    ticks.push(element("span", "", `${time} s`));
    ticks.at(-1).style.left = percent(time / seconds);
  }
  $("ticks").replaceChildren(...ticks);
}
