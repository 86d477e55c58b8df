"""A patient's page in words, which the terminal, the HTML page and the report's panel only lay out.

The page is a list of sections, each with a `heading`, a `level` and `blocks`. A block is one of:

- `text`, with the `tone` ``answer``, ``doubt``, ``warning``, ``plain`` or ``note``;
- a table's `header` and `rows`, in which a cell is a text or a list of texts. With `clinical`, a row starts with a
  patient's ID and goes on with those cells;
- a `figure` of the task of that name, with its `labels`.

Tuples hold what recurs from page to page.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from psn.explain.lookup import Lookup, measure_name, plain
from psn.explain.opening import Opening, accuracies, compared_in
from psn.explain.terms import CENTRALITIES, MEASURES, flag_text
from psn.store.folder import Store
from psn.store.manifest import Manifest
from psn.tasks.words import Case, joined, percent, probability, signed
from psn.terminal import number

Block = dict[str, Any]
Section = dict[str, Any]
# So many digits are a computer's. Anything shorter may be an ID or a code, and stays as it was written.
_COMPUTED = re.compile(r"-?\d+\.\d{7,}(e[+-]?\d+)?")


def fact_text(value: str | None) -> str:
    if value is None:
        return "unknown"
    if not _COMPUTED.fullmatch(value):
        return value
    return f"{float(value):.4g}" if abs(float(value)) < 999.95 else number(float(value))


def _say(text: str, tone: str = "plain") -> Block:
    return {"text": text, "tone": tone}


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> Block:
    return {"header": tuple(header), "rows": list(map(list, rows))}


def _section(heading: str, blocks: list[Block], level: int = 1) -> Section:
    return {"heading": heading, "level": level, "blocks": blocks}


class Wording:
    """Words the pages of a look-up's subjects in one network."""

    def __init__(self, store: Store, manifest: Manifest, lookup: Lookup, network: str) -> None:
        self.manifest, self.lookup, self.network = manifest, lookup, network
        self.subjects, self.kinds = lookup.subjects, lookup.summaries
        self.accuracies, self.cohort = accuracies(store, manifest, lookup), lookup.cohort_outcomes()
        self.measures = {layer: measure_name(sheet) for layer, sheet in lookup.cohort.layers.items()}
        self.units = {
            column: task.settings["unit"]
            for name, task in manifest.tasks.items()
            for column in self.kinds[name].time_columns(task.settings)
        }
        self.byline = f"{manifest.title or 'Patient similarity network study'} · page made on {date.today()}"
        self.clinical_input = "covariates" if "clinical" in manifest.layers else "clinical"
        self._rows = {sample: row for row, sample in enumerate(np.asarray(lookup.cohort.people["ids"]).tolist())}
        self._clinical = cache(self._clinical_cells)

    def page(self, patient: str, k: int) -> dict[str, Any]:
        """What `psn neighbors --json` prints."""
        page = self.lookup.page(patient, k, self.network)
        about = PatientWording(self, self.subjects.row_of(patient), page)
        return page | {"wording": _as_json(self.whole(about, page))}

    def whole(self, patient: "PatientWording", place: dict[str, Any]) -> dict[str, Any]:
        """What is said of the `patient` may come from another network's wording, since it does not depend on that."""
        sections = patient.answers or [self._without_prediction(patient, place)]
        sections = [*sections, *patient.circumstances]
        for task, near in place["neighbourhood_outcomes"].items():
            sections += [self._outcomes(patient, task, near), *patient.reasons.get(task, [])]
        sections += [*self._neighbours(place), *self._position(place), *patient.workings]
        return {"title": f"Patient {patient.profile['patient']}", "byline": self.byline, "sections": sections}

    def column_name(self, name: str) -> str:
        unit = self.units.get(name)
        return f"{name} ({unit})" if unit and unit not in name.lower() else name

    def layers_of(self, row: int) -> dict[str, bool]:
        return {layer: bool(sheet["at"][row] >= 0) for layer, sheet in self.subjects.layers.items()}

    def patient_table(self, header: list[str], rows: list[list[str]]) -> Block:
        """Each row starts with an ID."""
        cohort = self.lookup.cohort
        header = [
            *header,
            *(["Subtype found"] if cohort.subtypes else []),
            *map(self.column_name, cohort.people["facts"]),
        ]
        return _table(header, rows) | {"clinical": [self._clinical(row[0]) for row in rows]}

    def _clinical_cells(self, sample: str) -> tuple[str, ...]:
        cohort, row = self.lookup.cohort, self._rows[sample]
        subtype = [str(cohort.subtype(row)["subtype"] or "none")] if cohort.subtypes else []
        return (*subtype, *map(fact_text, cohort.facts(row).values()))

    def _without_prediction(self, patient: "PatientWording", place: dict[str, Any]) -> Section:
        nearest = [neighbour["sample_id"] for neighbour in place["neighbors"][:3]]
        alike = f"the most similar {'patients are' if len(nearest) > 1 else 'patient is'} " if nearest else ""
        sentences = [
            "This study holds no fitted model, so there is no prediction; "
            + (f"{alike}{joined(nearest)}." if nearest else "nor is any patient similar to this one."),
            f"The patient {compared_in(self.layers_of(patient.row))}.",
            "This page does not say how well similarity foretells any outcome.",
        ]
        return _section("In brief", [_say(sentence, "answer") for sentence in sentences])

    def _outcomes(self, patient: "PatientWording", task: str, near: dict[str, Any]) -> Section:
        kind, case, opening = self.kinds[task], patient.cases[task], patient.openings.get(task)
        is_given = opening is not None and opening.is_given
        columns = {"This patient (predicted)": dict(kind.predicted_rows(case))} if is_given else {}
        for name, summary in (("Neighbours (observed)", near), ("Cohort (observed)", self.cohort[task])):
            rows = kind.observed_rows(case, summary) if summary["patients"] else []
            columns[name] = dict(rows) | {"Patients with a known outcome": str(summary["patients"])}
        counted = "Patients with a known outcome"
        names = [*dict.fromkeys(name for column in columns.values() for name in column if name != counted), counted]
        blocks = []
        if (labels := kind.figure(case)) and self.cohort[task]["patients"]:
            labels |= {"neighbours": f"Neighbours ({near['patients']})"} if near["patients"] else {}
            labels |= {"cohort": f"Cohort ({self.cohort[task]['patients']})"}
            labels |= {"patient": "This patient (predicted)"} if is_given else {}
            blocks.append({"figure": task, "labels": labels})
        blocks.append(_table(["", *columns], [[name, *(c.get(name, "") for c in columns.values())] for name in names]))
        note = (
            f"{kind.outcome_note(case)} The neighbours are the most similar patients, listed below; figures from a "
            "handful are rough, and never count this person's own outcome. The cohort is everyone in the network."
        )
        if is_given and kind.time_columns(case.settings) and not self.subjects.predictions[task].get("curves"):
            note += " This older store does not hold the patient's own curve."
        heading = f"{task}: {'this patient, ' if is_given else ''}the neighbours and the cohort"
        return _section(heading, [*blocks, _say(note, "note")])

    def _neighbours(self, place: dict[str, Any]) -> Iterator[Section]:
        heading, neighbours = f"Most similar patients, in the network {self.network}", place["neighbors"]
        if not neighbours:
            yield _section(heading, [_say("No patient is linked to this one.")])
            return
        layers = [layer for layer in self.measures if any(layer in other["layers"] for other in neighbours)]
        rows = [
            [
                other["sample_id"],
                number(other["similarity"]),
                *(number(other["layers"][name]["similarity"]) if name in other["layers"] else "–" for name in layers),
            ]
            for other in neighbours
        ]
        scales = "".join(f" In {name} it is {MEASURES.get(self.measures[name], 'its own measure')}." for name in layers)
        note = (
            "The link's weight says how alike two patients are in this network. Here and in each layer's similarity, "
            f"higher is more alike.{scales} A dash means that the two cannot be compared in that layer. "
            "Clinical columns are named and coded as in the study's table."
        )
        header = ["Patient", "Link's weight", *(f"Similarity in {name}" for name in layers)]
        yield _section(heading, [self.patient_table(header, rows), _say(note, "note")])
        if layers:
            shared = [[other["sample_id"], *(self._shared(other, name) for name in layers)] for other in neighbours]
            note = "These add most to each similarity. Both patients have them"
            note += ": high or low, or altered, such as by a mutation." if "jaccard" in self.measures.values() else "."
            table = _table(["Patient", *layers], shared)
            yield _section("The features that they share most", [table, _say(note, "note")], 2)

    def _shared(self, neighbour: dict[str, Any], layer: str) -> list[str]:
        features = neighbour["layers"].get(layer, {}).get("features", {})
        return [f"{name} {'altered' if self.measures[layer] == 'jaccard' else side}" for name, side in features.items()]

    def _position(self, place: dict[str, Any]) -> Iterator[Section]:
        blocks = []
        if place["module"]:
            blocks.append(_say(f"The patient is in module {place['module']}, a group of closely linked patients."))
        ranks = place["percentiles"].items()
        if rows := [[CENTRALITIES.get(name, name), f"{rank:.0f}"] for name, rank in ranks if rank is not None]:
            note = (
                "A percentile is the share of the network's patients, in percent, who have a lower value. "
                "It describes the patient's position, and is no measure of risk."
            )
            blocks += [_table(["How central the patient is", "Percentile"], rows), _say(note, "note")]
        if blocks:
            yield _section("Place in the network", blocks)


class PatientWording:
    """The sections that no network changes. `profile` is `Sheets.profile` with the `reasons`."""

    def __init__(self, wording: Wording, row: int, profile: dict[str, Any]) -> None:
        self.wording, self.row, self.profile = wording, row, profile
        self.cases = {task: self._case(task) for task in wording.cohort}
        self.openings = {task: self._opening(task) for task in profile["predictions"]}
        self.answers = [self._answer(opening) for opening in self.openings.values()]
        self.circumstances = list(self._circumstances())
        supported = {task: opening for task, opening in self.openings.items() if not opening.is_unsupported}
        self.reasons = {task: list(self._reasons(task)) for task in supported}
        self.workings = [self._workings(opening) for opening in supported.values()]

    def sections(self) -> list[Section]:
        return [*self.answers, *self.circumstances, *chain(*self.reasons.values()), *self.workings]

    def _case(self, task: str) -> Case:
        wording, vote = self.wording, self.profile["predictions"].get(task, {})
        return Case(
            task,
            wording.manifest.tasks[task].settings,
            wording.cohort[task],
            {name: value for name, value in vote.items() if name not in ("basis", "voters")},
            wording.subjects.thresholds(task, self.row) if vote else {},
            wording.manifest.config["vote"]["rule"],
            vote.get("basis") == "out of fold",
        )

    def _opening(self, task: str) -> Opening:
        wording, profile = self.wording, self.profile
        sheet = wording.subjects.reasons.get(task)
        totals = dict(zip(sheet["inputs"], map(plain, sheet["totals"][self.row]), strict=True)) if sheet else {}
        covariates = wording.manifest.fitted_tasks[task].baseline_covariates
        return Opening(
            wording.kinds[task],
            self.cases[task],
            wording.accuracies[task],
            profile["predictions"][task],
            profile["flags"],
            totals,
            {name: profile["facts"].get(name) for name in covariates},
            wording.layers_of(self.row),
            wording.clinical_input,
        )

    def _answer(self, opening: Opening) -> Section:
        tone = "doubt" if opening.is_doubtful else "answer"
        heading = f"{opening.case.task}: {opening.kind.target(opening.case)}"
        return _section(heading, [_say(sentence, tone) for sentence in opening.sentences()])

    def _circumstances(self) -> Iterator[Section]:
        profile, blocks = self.profile, []
        if warnings := [text for flag in profile["flags"] if (text := flag_text(flag))]:
            yield _section("Take care", [_say(text, "warning") for text in warnings])
        if facts := profile["facts"].items():
            blocks.append(_say(" · ".join(f"{self.wording.column_name(name)}: {fact_text(v)}" for name, v in facts)))
        if profile.get("subtype"):
            confidence = probability(profile["subtype_confidence"])
            blocks.append(
                _say(
                    f"The patient is in subtype {profile['subtype']} (confidence {confidence}) of those that were "
                    "found in the layers, without outcomes. The confidence says how firmly the patient belongs to it."
                )
            )
        elif "subtype" in profile:
            blocks.append(_say("The patient could not be given a subtype."))
        if blocks:
            yield _section("On record", blocks)

    def _reasons(self, task: str) -> Iterator[Section]:
        reasons, case = self.profile["reasons"].get(task), self.cases[task]
        if not reasons or not reasons["inputs"]:
            return
        totals = joined(f"{name} {signed(total)}" for name, total in reasons["inputs"].items())
        whose = (
            " These reasons are the stored model's, which was trained on this patient." if case.is_trained_on else ""
        )
        blocks = [_say(f"Each number adds to {self.wording.kinds[task].explained(case)}. In all: {totals}.{whose}")]
        rows = [
            [item["feature"], item["input"], self._level(item), signed(item["contribution"])]
            for item in reasons["features"]
        ]
        if rows:
            note = "These features weigh most. They describe the model, not causes: related features share the credit."
            blocks += [_table(["Feature", "From", "In this patient", "Adds"], rows), _say(note, "note")]
        if rows := [[other["sample_id"], signed(other["contribution"])] for other in reasons["patients"]]:
            note = (
                "These similar training patients weigh most in the part of the model that learns from similarity. "
                "Their numbers are on that part's own scale."
            )
            blocks += [self.wording.patient_table(["Training patient", "Adds"], rows), _say(note, "note")]
        yield _section(f"{task}: the reasons", blocks, 2)

    def _level(self, reason: dict[str, Any]) -> str:
        if reason["input"] == self.wording.clinical_input:
            return fact_text(self.profile["facts"].get(reason["feature"]))
        has_call = self.wording.subjects.has_call(reason["input"], reason["feature"], self.row)
        if has_call is not None:
            return "altered" if has_call else "not altered"
        is_blank = not self.wording.layers_of(self.row).get(reason["input"], True)
        if is_blank and self.wording.measures[reason["input"]] == "jaccard" and not reason["is_high"]:
            return "no alteration recorded"  # a patient without any has no row to look in
        return "above average" if reason["is_high"] else "average or below"

    def _workings(self, opening: Opening) -> Section:
        kind, case = opening.kind, opening.case
        blocks = [_table(["Score", "This patient"], rows)] if (rows := kind.score_rows(case)) else []
        heard = sorted(
            (voter for voter in opening.vote["voters"] if voter["share"] >= 0.005), key=lambda v: -v["share"]
        )
        voters = [
            [
                voter["voter"],
                percent(voter["share"]),
                "" if voter["opinion"] is None else kind.opinion(voter["opinion"]),
            ]
            for voter in heard
        ]
        header = ["Voter", "Share of the vote", kind.opinion_heading(case)]
        if not opening.is_given:  # an opinion would give away what is withheld
            header, voters = header[:2], [voter[:2] for voter in voters]
        if voters:
            note = "The model is a weighted vote of smaller models, the voters, which the study's config names."
            blocks += [_table(header, voters), _say(note, "note")]
        return _section(f"{case.task}: how the prediction was made", blocks)


def _as_json(value: Any) -> Any:
    """With lists for tuples, as it would be read back."""
    if isinstance(value, dict):
        return {name: _as_json(item) for name, item in value.items()}
    return list(map(_as_json, value)) if isinstance(value, list | tuple) else value
