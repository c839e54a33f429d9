"""From a study's settings and inputs to the stages that carry it out."""
