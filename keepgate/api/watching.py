from keepgate.api.base import Base


class Watching(Base):
    pass
