"""`kind = "rsa"`."""

from typing import ClassVar

from clusterrsa.analyses.materials import Materials
from clusterrsa.analyses.rsa.parameters import RsaSettings
from clusterrsa.analyses.rsa.plan import Plan
from clusterrsa.analyses.rsa.presentation import present
from clusterrsa.analyses.rsa.variables import VARIABLES
from clusterrsa.stage import Stage


class Rsa(RsaSettings):
    """Compares the similarity of words' average responses with each model's."""

    variables: ClassVar = VARIABLES
    present: ClassVar = staticmethod(present)

    def modelled_words(self, materials: Materials) -> list[str]:
        return self.chosen_words(materials)

    def stages(self, name: str, materials: Materials) -> list[Stage]:
        return Plan(self, name, materials).stages()

    def previews(self, name: str, materials: Materials) -> list[Stage]:
        return Plan(self, name, materials).previews()
