from keepgate.project.section import Section


class TipsSettings(Section):
    pass
