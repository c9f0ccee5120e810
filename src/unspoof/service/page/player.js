// Plays the service's decoding, so that every format plays, and at the timeline's times.
import { $, percent, warn } from "./dom.js";
import { sound } from "./service.js";

const player = $("player");
let loading = new AbortController();
let loaded = Promise.resolve(false);
let stopAt = Infinity;

export function unload() {
  loading.abort();
  loaded = Promise.resolve(false);
  player.pause();
  URL.revokeObjectURL(player.src);
  player.hidden = $("playhead").hidden = true;
}

export function load(file) {
  const { signal } = (loading = new AbortController());
  loaded = sound(file, signal).then(
    (wav) => {
      if (!signal.aborted) Object.assign(player, { src: URL.createObjectURL(wav), hidden: false });
      return !signal.aborted;
    },
    (error) => {
      if (!signal.aborted) warn(`${file.name} cannot be played: ${error.message}`);
      return false;
    },
  );
}

export async function play(start, end) {
  if (!(await loaded)) return;
  [player.currentTime, stopAt] = [start, end];
  player.play().catch((error) => error.name !== "AbortError" && warn(`It cannot be played: ${error.message}`));
}

player.onpause = () => (stopAt = Infinity);
player.ontimeupdate = () => {
  if (player.currentTime >= stopAt) player.pause();
  $("playhead").hidden = player.hidden;
  $("playhead").style.left = percent(player.currentTime / player.duration || 0);
};
