# The public API. Type checkers read this file, and so does `__init__.py`.

from .api.playbook import Applied as Applied
from .api.playbook import Playbook as Playbook
from .errors import AcegitError as AcegitError
from .errors import CallError as CallError
from .errors import GitError as GitError
from .errors import InputError as InputError
from .errors import ModelError as ModelError
from .errors import UsageError as UsageError
from .evaluate.ablate import AblateResult as AblateResult
from .evaluate.bisect import BisectResult as BisectResult
from .evaluate.run import Evaluation as Evaluation
from .evaluate.shrink import ShrinkResult as ShrinkResult
from .learn.results import LearnResult as LearnResult
from .learn.results import Step as Step
from .models.base import Usage as Usage
from .playbook.bullet import Entry as Entry
from .playbook.diff import Difference as Difference
from .refine.results import Merged as Merged
from .refine.results import NearPair as NearPair
from .refine.results import Refined as Refined
from .review.page import Review as Review
from .review.revise import Revision as Revision
from .serve.live import Context as Context
from .serve.live import Live as Live
from .serve.queue import Backlog as Backlog
from .store.explain import Explanation as Explanation

__version__: str
