"""The parts of the Windows back end that can be tested on any system."""

import pytest

from stilltrue.capture.displays.windows import is_popup, is_transparent, seconds_between_ticks


@pytest.mark.parametrize(
    ("style", "extended", "popup", "clear"),
    [
        pytest.param(0x14CF0000, 0x00000100, False, False, id="ordinary"),
        pytest.param(0x16CF0000, 0x00200100, False, False, id="browser"),
        pytest.param(0x94C80000, 0x00010101, False, False, id="dialog"),
        pytest.param(0x96000000, 0x00000000, False, False, id="full screen"),
        pytest.param(0x94000000, 0x00000088, True, False, id="tooltip"),
        pytest.param(0x14CF0000, 0x00080100, False, True, id="translucent"),
        pytest.param(0x94000000, 0x080800A8, True, True, id="overlay"),
        pytest.param(0x94000000, 0x00200008, False, True, id="composited overlay"),
    ],
)
def test_styles_tell_what_a_window_is(style, extended, popup, clear):
    assert (is_popup(style, extended), is_transparent(style, extended)) == (popup, clear)


def test_idle_time_survives_the_wrap_of_the_clock_and_a_tick_from_the_future():
    assert seconds_between_ticks(2**32 - 500, 1500) == 2
    assert seconds_between_ticks(1016, 1000) == 0
