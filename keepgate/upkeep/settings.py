from keepgate.project.section import Section


class MaintainSettings(Section):
    pass
