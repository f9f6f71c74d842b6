from keepgate.api.base import Base


class Tuning(Base):
    pass
