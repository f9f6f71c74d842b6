from keepgate.api.base import Base


class Reporting(Base):
    pass
