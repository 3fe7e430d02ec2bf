"""AWS::CloudFormation::WaitCondition and its handle."""

from app.contract import Attribute, Kind, Property, Range
from app.resources.base.properties import updatable
from app.resources.heat.wait_condition import WaitCondition
from app.resources.heat.wait_handle import UrlHandle


class AwsWaitCondition(WaitCondition):
    """Stays in progress until its handle has had enough signals of success. One signal of failure fails it."""

    name = "AWS::CloudFormation::WaitCondition"
    properties = {
        "Handle": Property(Kind.STRING, "A reference to a wait condition handle.", required=True, secret=True),
        "Timeout": Property(Kind.INTEGER, "The seconds to wait.", required=True, constraints=[Range(1, 43200)]),
        "Count": updatable(Kind.INTEGER, "How many signals to wait for.", default=1, constraints=[Range(1)]),
    }
    attributes = {"Data": Attribute("JSON text that maps each signal's `UniqueId` to its `Data`.", Kind.STRING)}
    keys = ("Handle", "Timeout", "Count")


class AwsWaitConditionHandle(UrlHandle):
    """`Ref` gives a signed URL, to which a server PUTs JSON with `Status`, `Reason`, `UniqueId` and `Data`."""

    name = "AWS::CloudFormation::WaitConditionHandle"
