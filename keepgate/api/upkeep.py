from keepgate.api.base import Base


class Upkeep(Base):
    pass
