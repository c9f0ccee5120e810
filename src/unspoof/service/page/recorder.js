// Records under a running verdict. The recording never depends on the service.
import { clock, say, warn } from "./dom.js";
import { openMicrophone, toWav } from "./microphone.js";
import { hideResult, showResult } from "./result.js";
import { openStream } from "./service.js";

const WAV_HEADER_BYTES = 44;

// Gives a function that stops it. However it stops, `onEnd` gets a WAV file and perhaps a cause.
export async function record(limits, onEnd) {
  const microphone = await openMicrophone();
  const stream = openStream(
    microphone.rate,
    (answer) => showResult("So far", answer),
    (cause) => {
      hideResult();
      warn(`No running verdict: ${cause}. You are still being recorded; stop to check or save it.`);
    },
  );
  // Stop short of whichever limit the finished file would meet first.
  const maxSamples = Math.min(limits.seconds * microphone.rate, (limits.megabytes * 1e6 - WAV_HEADER_BYTES) / 2);
  const chunks = [];
  let samples = 0;

  function stop(cause) {
    microphone.close();
    stream.close();
    samples ? onEnd(toWav(chunks, microphone.rate), cause) : onEnd(null, "Nothing was recorded.");
  }
  microphone.onLoss(() => stop("The microphone was lost. What it recorded is kept."));
  microphone.onChunk((chunk) => {
    if (samples + chunk.length > maxSamples) return stop("The recording stopped at the service's limit.");
    chunks.push(chunk);
    samples += chunk.length;
    say("status", `Recording: ${clock(samples / microphone.rate)}. Speak now.`);
    stream.send(chunk);
  });
  return () => stop();
}
