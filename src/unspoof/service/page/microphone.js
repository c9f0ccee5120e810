// Raw samples from the microphone. A browser's codecs and noise filters would look like an attack.

export async function openMicrophone() {
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const media = await navigator.mediaDevices.getUserMedia({ audio });
  const [track] = media.getTracks();
  let context, capture;

  function close() {
    track.stop();
    context?.close();
    if (capture) capture.port.onmessage = null;
  }
  try {
    context = new AudioContext();
    await context.resume(); // Safari starts it suspended.
    await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
    const options = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
    capture = new AudioWorkletNode(context, "capture", options);
    context.createMediaStreamSource(media).connect(capture);
  } catch (error) {
    close();
    throw error;
  }
  return {
    rate: context.sampleRate,
    onChunk: (take) => (capture.port.onmessage = ({ data }) => take(data)),
    onLoss: (tell) => (track.onended = tell),
    close,
  };
}

export function toWav(chunks, rate) {
  const size = chunks.reduce((total, chunk) => total + chunk.byteLength, 0);
  const long = (...values) => new Uint32Array(values);
  const short = (...values) => new Uint16Array(values);
  const format = [long(16), short(1, 1), long(rate, 2 * rate), short(2, 16)];
  return new Blob(["RIFF", long(36 + size), "WAVEfmt ", ...format, "data", long(size), ...chunks]);
}
