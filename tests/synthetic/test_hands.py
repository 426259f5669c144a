import cv2
import numpy as np

from palmaug.roi.cut import cut
from palmaug.roi.geometry import below
from palmaug.roi.outline.search import find_valleys
from palmaug.sources.photos.decode import decode
from palmaug.synthetic.hands import draw_hand, write_hands


def test_a_photo_depends_on_its_palm_and_capture_alone():
    first, valleys = draw_hand(1, 2)
    others = [draw_hand(palm, capture)[0] for palm, capture in [(2, 1), (1, 1), (3, 2), (4, 2), (5, 2), (6, 2)]]
    again, valleys_again = draw_hand(1, 2)
    assert first.dtype == np.uint8 and np.array_equal(first, again) and valleys == valleys_again
    assert not any(np.array_equal(first, other) for other in others)


def test_the_true_valleys_lie_between_a_gap_and_the_palm():
    for palm in range(6):
        photo, true = draw_hand(palm, 1, degrees=60 * palm, size=900)
        left, right = complex(*true.left), complex(*true.right)
        down = 0.025j * (right - left)
        for valley in (left, right):
            gap, skin = (photo[round(z.imag), round(z.real)] for z in (valley - down, valley + down))
            assert gap < 50 < skin


def test_written_photos_are_all_cropped_and_tell_their_palms_apart(tmp_path):
    write_hands(tmp_path, 12, 3)
    paths = sorted(tmp_path.glob("*/*"))
    assert len(paths) == 36 and paths[0] == tmp_path / "palm-001" / "01.jpg"
    lines = []
    for path in paths:
        photo = decode(path.read_bytes())
        roi = cut(photo, below(find_valleys(photo), 0.2, 1.2), 64).astype(np.float32)
        lines.append((roi - cv2.blur(roi, (9, 9))).ravel())
    nearest = (np.corrcoef(lines) - 2 * np.eye(len(lines))).argmax(axis=1)
    assert [paths[index].parent for index in nearest] == [path.parent for path in paths]
