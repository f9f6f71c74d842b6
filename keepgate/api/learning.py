from keepgate.api.base import Base


class Learning(Base):
    pass
