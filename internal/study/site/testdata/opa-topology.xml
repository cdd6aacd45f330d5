<?xml version="1.0" encoding="utf-8" ?>
<Report options="-o topology" >
<LinkSummary>
    <LinkCount>4</LinkCount>
    <Link>
        <Rate>100g</Rate>
        <Port><NodeGUID>0x0000000000000011</NodeGUID><PortNum>1</PortNum><NodeType>FI</NodeType><NodeDesc>c1 hfi1_0</NodeDesc></Port>
        <Port><NodeGUID>0x00000000000000a0</NodeGUID><PortNum>3</PortNum><NodeType>SW</NodeType><NodeDesc>edge1</NodeDesc></Port>
    </Link>
    <Link>
        <Rate>100g</Rate>
        <Port><NodeGUID>0x0000000000000012</NodeGUID><PortNum>1</PortNum><NodeType>FI</NodeType><NodeDesc>c2 hfi1_0</NodeDesc></Port>
        <Port><NodeGUID>0x00000000000000b0</NodeGUID><PortNum>3</PortNum><NodeType>SW</NodeType><NodeDesc>edge2</NodeDesc></Port>
    </Link>
    <Link>
        <Rate>75g</Rate>
        <Port><NodeGUID>0x0000000000000013</NodeGUID><PortNum>1</PortNum><NodeType>FI</NodeType><NodeDesc>c3</NodeDesc></Port>
        <Port><NodeGUID>0x00000000000000b0</NodeGUID><PortNum>4</PortNum><NodeType>SW</NodeType><NodeDesc>edge2</NodeDesc></Port>
    </Link>
    <Link>
        <Rate>100g</Rate>
        <Port><NodeGUID>0x00000000000000a0</NodeGUID><PortNum>48</PortNum><NodeType>SW</NodeType><NodeDesc>edge1</NodeDesc></Port>
        <Port><NodeGUID>0x00000000000000b0</NodeGUID><PortNum>47</PortNum><NodeType>SW</NodeType><NodeDesc>edge2</NodeDesc></Port>
    </Link>
</LinkSummary>
</Report>
