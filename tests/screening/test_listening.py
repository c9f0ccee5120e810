"""What the members hear: all of the speech, only the speech, and each party's on its own."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from call_sounds import SOUNDS, silence, tone, tune
from scipy import signal
from toy_speech import replayed, utterance

import unspoof
from unspoof.audio import RATE, open_audio, resample, write_audio
from unspoof.screening.evidence import Listener, hear_file, hear_samples
from unspoof.screening.windows import Passage
from unspoof.systems.classifier import Member, Output

FORMAT1 = Path(__file__).parents[1] / "stored" / "format1"
AGENT, CALLER = utterance(1, 4, speaker=0), utterance(2, 4, speaker=3)


class Recorder:
    """A member that keeps what it hears."""

    def __init__(self):
        self.clips = []

    def output(self, clip):
        self.clips.append(clip.samples)
        return Output(0.0)

    score = Member.score


def windows(*parts):
    return hear_samples([], 0, np.concatenate(parts)).windows


def seconds_within(found, start, end):
    pieces = [piece for window in found for piece in window.pieces]
    return sum(max(0, min(end, b) - max(start, a)) for a, b in pieces)


def parties(*channels, channel=None):
    audio = open_audio(np.stack(channels, axis=1), RATE)
    return {index: each.windows for index, each in hear_file([], 0, audio, channel).items()}


def echo(samples, delay, gain):
    line = signal.butter(2, (300, 3400), "band", fs=RATE, output="sos")
    late = np.concatenate([silence(delay), samples])[: len(samples)]
    return (gain * signal.sosfilt(line, late)).astype(np.float32)


@pytest.mark.parametrize("name", SOUNDS)
def test_sounds_around_and_between_speech_stay_out_of_the_windows(name):
    sound, gap = SOUNDS[name], len(SOUNDS[name]) / RATE
    found = windows(sound, CALLER, sound, CALLER, sound)
    spoken = seconds_within(found, gap, gap + 4) + seconds_within(found, 2 * gap + 4, 2 * gap + 8)
    tails = 2 if name in ("tune", "hiss") else 0.4
    assert spoken > 7.4 and sum(window.speech_seconds for window in found) < spoken + tails


def test_pieces_say_where_the_members_samples_come_from():
    samples, member = np.concatenate([AGENT[:RATE], silence(2), CALLER[:RATE]]), Recorder()
    (window,) = hear_samples([member], 0, samples).windows
    expected = np.concatenate(
        [samples[round(a * RATE) : round(b * RATE)] for a, b in window.pieces]
    )
    assert len(window.pieces) == 2 and window.speech_seconds == len(expected) / RATE
    assert (member.clips[0] == expected).mean() > 0.99


@pytest.mark.parametrize(
    "second",
    [CALLER / 56, CALLER * 10, resample(resample(CALLER, RATE, 8000), 8000, RATE)],
    ids=["quieter", "louder", "telephone"],
)
def test_a_window_ends_where_the_level_or_the_source_changes(second):
    first = AGENT[: int(1.8 * RATE)]
    found = windows(first + SOUNDS["hiss"][: len(first)] / 20, second)
    assert found[0].end == pytest.approx(1.8, abs=0.2)
    assert sum(window.speech_seconds for window in found) > 5.5


def test_one_voice_is_cut_into_windows_of_about_three_seconds():
    found = windows(utterance(5, 20))
    assert all(2.5 <= window.speech_seconds <= 3.5 for window in found[:-1])
    assert all(before.end <= after.start for before, after in pairwise(found))


def test_short_answers_between_long_pauses_are_gathered():
    found = windows(*[part for n in range(4) for part in (utterance(n, 0.4), silence(12))])
    assert sum(window.speech_seconds for window in found) > 1.4


def test_a_bang_does_not_set_the_level():
    samples = AGENT / 50
    samples[RATE : RATE + 40] = 0.9 * (-1) ** np.arange(40)
    heard = Passage.of(samples, np.ones(400, bool)).samples
    assert heard.std() < 1.2 * AGENT.std() / 50 < samples.std()


def test_settled_windows_stay_and_none_is_scored_twice():
    member, reports = Recorder(), []
    listener = Listener([member], 0)
    for chunk in np.split(np.concatenate([utterance(5, 14), silence(8)]), 22):
        listener.feed(chunk)
        reports.append(listener.evidence())
    final = [window.pieces for window in listener.evidence().windows]
    settled = [[window.pieces for window in each.windows[:-3]] for each in reports]
    assert settled[-1] and all(pieces == final[: len(pieces)] for pieces in settled)
    assert len({clip.tobytes() for clip in member.clips}) == len(member.clips)


@pytest.mark.parametrize("gains", [(1, 1), (1, -1), (0.7, 1), (1, 0.02), (1, 0.9, 0.8)])
def test_copies_of_one_voice_are_judged_once(gains):
    noises = np.random.default_rng(0).normal(0, 1e-5, (len(gains), len(AGENT)))
    found = parties(*(np.outer(gains, AGENT) + noises).astype(np.float32))
    assert list(found) == [np.argmax(gains)]


@pytest.mark.parametrize(("delay", "gain"), [(0, 0.1), (0.03, 0.3), (0.4, 0.3), (0.1, 3)])
def test_an_echo_is_not_the_callers_speech_and_does_not_hide_it(delay, gain):
    agent, caller = np.concatenate([AGENT, silence(5)]), np.concatenate([silence(5), CALLER / 30])
    found = parties(agent, caller + echo(agent, delay, gain))
    assert seconds_within(found[0], 0, 4) > 3.7
    assert seconds_within(found[1], 0, 4.8) == 0 and seconds_within(found[1], 5, 9) > 3.7


def test_channels_that_part_late_and_briefly_are_both_judged():
    shared = utterance(5, 30)
    found = parties(np.r_[shared, silence(2)], np.r_[shared * 0.9, CALLER[: 2 * RATE] / 10])
    assert seconds_within(found[1], 30, 32) > 1.7 and seconds_within(found[1], 0, 29) == 0


def test_parties_that_talk_at_once_are_both_heard():
    found = parties(AGENT, CALLER / 50 + echo(AGENT, 0.1, 0.003))
    assert min(seconds_within(each, 0, 4) for each in found.values()) > 3.5 and len(found) == 2


def test_a_channel_can_be_picked(cli, toy_model, tmp_path):
    both = np.stack([replayed(AGENT, "boxy"), CALLER], axis=1)
    results = unspoof.check(both, toy_model, rate=RATE).channels
    assert results[0].score < results[1].score
    assert unspoof.check(both, toy_model, rate=RATE, channel=1) == results[1]
    assert list(parties(AGENT, AGENT, channel=1)) == [1] and parties(AGENT, AGENT, channel=1)[1]
    write_audio(tmp_path / "a.wav", AGENT)
    run = cli("check", tmp_path / "a.wav", "--model", toy_model, "--channel", 1, status=2)
    assert "has no channel 1" in run.err


@pytest.mark.parametrize("sound", [tone(2, 425), tune(2)], ids=["tone", "tune"])
def test_a_short_clip_is_scored_whole_only_without_other_sounds(sound):
    member, speech = Recorder(), AGENT[: 2 * RATE]
    assert hear_samples([member], 6, speech).whole and len(member.clips[-1]) == len(speech)
    assert hear_samples([member], 6, np.concatenate([sound, speech])).whole is None


def test_a_stored_model_gives_no_verdict_on_music():
    assert unspoof.check(tune(4), FORMAT1 / "gmm.model", rate=RATE).score is None


def test_a_new_model_scores_as_it_checks_and_a_stored_one_as_it_did(toy_model, tmp_path):
    write_audio(tmp_path / "a.wav", np.concatenate([AGENT, tune(6), CALLER]))
    model, corpus = unspoof.load_model(toy_model), unspoof.read_corpus(tmp_path)
    checked = unspoof.check(tmp_path / "a.wav", model).score
    assert model.score(corpus, jobs=1).values[0] == pytest.approx(checked, abs=1e-5)
    by_loudness = replace(model, listens="loudness").score(corpus, jobs=1).values[0]
    assert by_loudness != pytest.approx(checked, abs=1e-5)


def test_a_ring_tone_does_not_reach_a_verifier(tmp_path):
    verifier, voiceprint = FORMAT1 / "ivector.verifier", FORMAT1 / "live.voiceprint"
    speech = unspoof.read_audio(FORMAT1 / "live.flac")
    write_audio(tmp_path / "a.wav", np.concatenate([tone(4, 440, 480, on=1), speech]))
    plain, rung = (
        unspoof.verify(verifier, voiceprint, path, FORMAT1 / "gmm.model").speaker_score
        for path in (FORMAT1 / "live.flac", tmp_path / "a.wav")
    )
    assert rung == pytest.approx(plain, abs=0.5)
