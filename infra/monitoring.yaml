AWSTemplateFormatVersion: "2010-09-09"
Description: Errata's alarms and dashboard

Parameters:
  StackName: {Type: String}
  ApiId: {Type: String}
  TableName: {Type: String}
  QueueName: {Type: String}
  DeadLetterQueueName: {Type: String}
  StreamName: {Type: String}
  IndexerName: {Type: String}
  AlarmEmail: {Type: String}

Conditions:
  SendsEmail: !Not [!Equals [!Ref AlarmEmail, ""]]

Resources:
  Topic:
    Type: AWS::SNS::Topic

  Email:
    Type: AWS::SNS::Subscription
    Condition: SendsEmail
    Properties: {TopicArn: !Ref Topic, Protocol: email, Endpoint: !Ref AlarmEmail}

  Errors:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${StackName}-Errors
      AlarmDescription: The API answered five or more requests with a 5xx status in five minutes. See docs/alarms.md.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref ApiId}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 4
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]
      OKActions: [!Ref Topic]

  StreamErrors:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${StackName}-StreamErrors
      AlarmDescription: StreamUrl answered five or more requests with a 5xx status in five minutes. See docs/alarms.md.
      Namespace: AWS/Lambda
      MetricName: Url5xxCount
      Dimensions: [{Name: FunctionName, Value: !Ref StreamName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 4
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]
      OKActions: [!Ref Topic]

  StreamThrottles:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${StackName}-StreamThrottles
      AlarmDescription: Lambda refused five or more requests at StreamUrl in five minutes. See docs/alarms.md.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref StreamName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 4
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]
      OKActions: [!Ref Topic]

  ModelFailures:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${StackName}-ModelFailures
      AlarmDescription: The model refused or failed three or more calls in five minutes. See docs/alarms.md.
      Namespace: Errata
      MetricName: ModelFailures
      Dimensions: [{Name: service, Value: errata}, {Name: stack, Value: !Ref StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 2
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]
      OKActions: [!Ref Topic]

  Degraded:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${StackName}-Degraded
      AlarmDescription: For ten minutes, questions were answered with a part of Errata failing. See docs/alarms.md.
      Namespace: Errata
      MetricName: Degraded
      Dimensions: [{Name: service, Value: errata}, {Name: stack, Value: !Ref StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]
      OKActions: [!Ref Topic]

  Backlog:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${StackName}-Backlog
      AlarmDescription: For fifteen minutes the index lacked over 100 writes at every sweep, or no sweep finished. See docs/alarms.md.
      Namespace: Errata
      MetricName: IndexBacklog
      Dimensions: [{Name: service, Value: errata}, {Name: stack, Value: !Ref StackName}]
      Statistic: Minimum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 100
      TreatMissingData: breaching
      AlarmActions: [!Ref Topic]
      OKActions: [!Ref Topic]

  IndexFailures:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${StackName}-IndexFailures
      AlarmDescription: For fifteen minutes, writes kept failing to reach the index. See docs/alarms.md.
      Namespace: Errata
      MetricName: IndexFailures
      Dimensions: [{Name: service, Value: errata}, {Name: stack, Value: !Ref StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]
      OKActions: [!Ref Topic]

  DeadLetters:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${StackName}-DeadLetters
      AlarmDescription: A message failed five times. See docs/alarms.md.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !Ref DeadLetterQueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]
      OKActions: [!Ref Topic]

  IndexerCrashes:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${StackName}-IndexerCrashes
      AlarmDescription: For ten minutes, the indexer kept crashing or timing out. See docs/alarms.md.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref IndexerName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]
      OKActions: [!Ref Topic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub ${StackName}-${AWS::Region} # these names are global
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Questions", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["Errata", "Questions", "service", "errata", "stack", "${StackName}"],
              ["Errata", "Degraded", "service", "errata", "stack", "${StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Errors", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["AWS/ApiGateway", "4xx", "ApiId", "${ApiId}"],
              ["AWS/ApiGateway", "5xx", "ApiId", "${ApiId}"],
              ["AWS/Lambda", "Url5xxCount", "FunctionName", "${StreamName}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${StreamName}"],
              ["Errata", "ModelFailures", "service", "errata", "stack", "${StackName}"],
              ["Errata", "ServerErrors", "service", "errata", "stack", "${StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Latency (ms)", "region": "${AWS::Region}", "stat": "p50", "period": 300, "metrics": [
              ["AWS/ApiGateway", "Latency", "ApiId", "${ApiId}"],
              ["AWS/ApiGateway", "Latency", "ApiId", "${ApiId}", {"stat": "p99"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Index", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
              ["Errata", "IndexBacklog", "service", "errata", "stack", "${StackName}"],
              ["Errata", "IndexFailures", "service", "errata", "stack", "${StackName}", {"stat": "Sum"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Queue", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetterQueueName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Table", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["AWS/DynamoDB", "ConsumedReadCapacityUnits", "TableName", "${TableName}"],
              ["AWS/DynamoDB", "ConsumedWriteCapacityUnits", "TableName", "${TableName}"],
              ["AWS/DynamoDB", "ReadThrottleEvents", "TableName", "${TableName}"],
              ["AWS/DynamoDB", "WriteThrottleEvents", "TableName", "${TableName}"]]}}
        ]}

Outputs:
  TopicArn:
    Value: !Ref Topic
  DashboardUrl:
    Value: !Sub https://console.aws.amazon.com/cloudwatch/home?region=${AWS::Region}#dashboards:name=${Dashboard}
