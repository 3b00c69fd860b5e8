import pytest

from ptxstress.worker.board import Board


@pytest.mark.parametrize(("draws", "following"), [(3, [3, 4]), (9, [5, 6])])
def test_jobs_that_were_drawn_but_never_shown_can_be_made_up_for(draws, following):
    board = Board.create(slots=1, limit=5)
    for _ in range(draws):
        board.draw()
    assert board.in_flight(range(1)) == []
    board.leave_exactly(2)
    assert [job for _ in range(4) for job in board.draw()] == following
    board.close()
