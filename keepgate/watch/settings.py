from keepgate.project.section import Section


class WatchSettings(Section):
    pass
