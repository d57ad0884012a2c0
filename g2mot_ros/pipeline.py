"""The one way through: events are joined into frames, and each is detected, tracked, located and selected."""

import importlib
from collections.abc import Iterator

from g2mot_ros.core.tracker import Tracker
from g2mot_ros.core.tracks import NO_TRACKS
from g2mot_ros.grounding.active_queries import ActiveQueries
from g2mot_ros.identity.target import Target, Wish, parse_wish
from g2mot_ros.messages.answers import CODECS, Answers
from g2mot_ros.messages.cdr import LITTLE_ENDIAN, MessageError
from g2mot_ros.messages.detections import Detections
from g2mot_ros.parameters import Parameters
from g2mot_ros.stages import Result, Stages, unanswered
from g2mot_ros.sync.events import DETECTIONS, IMAGE, LABEL_INFO, Detected, Event, Fault, LazyImage
from g2mot_ros.sync.frames import SyncedFrame
from g2mot_ros.sync.problems import Problem, Problems, explained
from g2mot_ros.sync.stepping import Stepper
from g2mot_ros.sync.synchroniser import Synchroniser

__all__ = ["EMPTY_ARRAY", "Pipeline", "Result", "warm_up_codecs"]

EMPTY_ARRAY = LITTLE_ENDIAN + bytes(16)  # of any type: a zero stamp, no frame_id and no detections


def warm_up_codecs() -> None:
    for type_name, codec in CODECS.items():
        Answers().encode(NO_TRACKS, codec.decode(EMPTY_ARRAY), type_name)


class Pipeline(Stepper[Result]):
    """Results come in the order of their detections.

    A `live` one never compiles or loads on a frame, so its driver must `warm_up` and `prepare_*` first.
    """

    def __init__(self, parameters: Parameters, *, live: bool = False) -> None:
        self.parameters, self.problems = parameters, Problems()
        self.sync = Synchroniser(parameters.stream, parameters.driver.fixed_frame, self.problems.note)
        self.sync.space_ready = not live
        self.queries = ActiveQueries(parameters.grounding.settings, live=live)
        self.queries.ask(parameters.grounding.queries)
        self.stages = [self._new_stages(Tracker(parameters.tracker))]  # for each camera
        self._wish: Wish | None = None  # until a camera has the target
        self.follow()
        self._live, self._images_ready = live, False

    @property
    def tracker(self) -> Tracker:
        """The first camera's. Its counts are those of all."""
        return self.stages[0].tracker

    @property
    def deadline_s(self) -> float | None:
        return self.sync.deadline_s

    @property
    def target(self) -> Target | None:
        return next((following.target for each in self.stages if (following := each.following)), None)

    @property
    def findings(self) -> tuple[list[str], list[str]]:
        """How each query was understood, and why any gives no tracks."""
        selections = [each.selection for each in self.stages]
        return selections[0].choices, list(dict.fromkeys(text for each in selections for text in each.complaints))

    @property
    def uses_images(self) -> bool:
        return self.tracker.uses_images or self.queries.needs_images

    def warm_up(self, *, images: bool = True) -> None:
        """Compile the tracker and the codecs, and with `images` load what those need. It may run on any thread."""
        if images:
            importlib.import_module("cv2")
        self.tracker.warm_up(images=images, predict=False)
        self._images_ready |= images
        warm_up_codecs()

    def prepare_live(self) -> None:
        """Compile what predicts live tracks. It may run on any thread."""
        self.tracker.warm_up_predict()

    def prepare_space(self) -> None:
        """Load and compile 3D. Call it once, on any thread: meanwhile, frames go on in pixels."""
        from g2mot_ros.world.locator import prepare

        prepare(transforms=bool(self.parameters.driver.fixed_frame))
        self.sync.space_ready = True

    def reconfigure(self, parameters: Parameters) -> None:
        """Apply what may change live, with tracks kept. Raises ValueError, and changes nothing, if it cannot."""
        if parameters.tracker != self.tracker.config:
            for each in self.stages:
                each.reconfigure(parameters.tracker)
            if self._live:  # a switch may turn on code or a network that no frame has needed yet
                self.tracker.warm_up(images=self._images_ready, predict=False)
        self.parameters = parameters
        self.sync.configure(parameters.stream)

    def follow(self) -> None:
        """Choose the target afresh, as the parameters say. It is of the first camera that has one to choose."""
        self._wish = parse_wish(self.parameters.driver.follow, self.parameters.driver.id_prefix)
        for each in self.stages:
            each.follow(self._wish)

    def reset(self, *, restart_ids: bool = False) -> None:
        self.sync.reset()
        for each in self.stages:
            each.reset(restart_ids=restart_ids)

    def detect(self, event: Event) -> Event:
        """Turn an image into our own detector's detections. It touches no state, so it may run on any thread."""
        if event.channel != IMAGE or not isinstance(picture := event.value, LazyImage):
            return event
        try:
            image = picture.load()
        except MessageError as error:
            return event._replace(value=Fault(Problem.BAD_IMAGE, str(error)))
        try:
            detections = Detections(picture.header, *self.queries.detect(image))
        except Exception as error:  # a plugin may raise anything, and the next frame may be fine
            return event._replace(value=Fault(Problem.DETECTOR_FAILED, explained(error)))
        return event._replace(channel=DETECTIONS, value=Detected(detections, image))

    def receive(self, event: Event) -> None:
        if event.channel == LABEL_INFO and not isinstance(event.value, Fault):
            self.queries.name_classes(event.value)
        else:
            self.sync.add(event)

    def step(self, now_s: float) -> Result | None:
        if frame := self.sync.take(now_s):
            return self.process(frame)
        return self._predict(*request) if (request := self.sync.take_request(now_s)) else None

    def process(self, frame: SyncedFrame) -> Result | None:
        """Run its camera's stages on a frame."""
        if self.sync.wants_space and not self.sync.space_ready:
            advice = "its inputs appeared after the start; with fixed_frame, it is ready first"
            self.problems.note(Problem.SPACE_NOT_READY, advice)
        try:
            while frame.camera >= len(self.stages):
                self.stages.append(self._new_stages(self.tracker.sibling()))
                self.stages[-1].follow(self._wish)
            result = self.stages[frame.camera].process(frame, self.sync.settings)
        except Exception as error:  # a plugin may raise anything, and the next frame may be fine
            self.problems.note(Problem.TRACKER_FAILED, explained(error))
            return None
        if self._wish and result.target and result.target.id:
            self._wish = None
            for each in self.stages[: frame.camera] + self.stages[frame.camera + 1 :]:
                each.follow(None)
        return result

    def _new_stages(self, tracker: Tracker) -> Stages:
        fixed = bool(self.parameters.driver.fixed_frame)
        return Stages(tracker, self.queries, self.problems.note, in_fixed_frame=fixed)

    def _predict(self, request: Event, camera: int) -> Result | None:
        if not 0 <= camera < len(self.stages):
            return unanswered(request, camera, self.problems.note)
        try:
            return self.stages[camera].predict(request, camera, self.sync.settings)
        except Exception as error:  # the next frame may be fine
            self.problems.note(Problem.TRACKER_FAILED, explained(error))
            return None

    def _stop_waiting(self) -> None:
        self.sync.stop_waiting()

    def _drain(self, now_s: float) -> Iterator[Result]:
        while frame := self.sync.take(now_s):
            if result := self.process(frame):
                yield result
        while request := self.sync.take_request(now_s):
            if result := self._predict(*request):
                yield result
