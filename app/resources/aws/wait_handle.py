"""AWS::CloudFormation::WaitConditionHandle"""

from app.resources.heat.wait_handle import UrlHandle


class AwsWaitConditionHandle(UrlHandle):
    """`Ref` gives a signed URL, to which a server PUTs JSON with `Status`, `Reason`, `UniqueId` and `Data`."""

    name = "AWS::CloudFormation::WaitConditionHandle"
