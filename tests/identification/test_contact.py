import pytest
from staged_tasks import Buoys, Fetch, Kiln

from skillclone.identification.contact import shows_contact
from skillclone.identification.traces import Traces


@pytest.mark.parametrize(("skill", "touches"), [(Fetch, True), (Buoys, False), (Kiln, False)])
def test_only_a_thing_that_lies_still_until_it_is_picked_up_shows_contact(skill, touches):
    assert shows_contact(Traces(skill.logs())) == touches
