"""Clone simulated operators of twelve kinds of skill, beside plain imitation and a network.

python benchmarks/skills.py [--only NAME ...] [--seeds N] [--show]
"""

import motion_skills
import process_skills
from skill import main

if __name__ == "__main__":
    main([*motion_skills.SKILLS, *process_skills.SKILLS], __doc__.splitlines()[0], seeds=3)
