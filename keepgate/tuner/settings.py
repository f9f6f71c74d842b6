from keepgate.project.section import Section


class TuneSettings(Section):
    pass
